// Partition functions of Markov networks.
#include "bindings/bindings.hpp"

namespace pgmkit::bindings {

void bind_field(py::module_) {}

}  // namespace pgmkit::bindings
