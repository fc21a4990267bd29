// Learning Markov networks.
#include "bindings/bindings.hpp"

namespace pgmkit::bindings {

void bind_markov(py::module_) {}

}  // namespace pgmkit::bindings
