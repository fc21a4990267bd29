// Queries on a tractable network.
#include "bindings/bindings.hpp"

namespace pgmkit::bindings {

void bind_diagram(py::module_) {}

}  // namespace pgmkit::bindings
