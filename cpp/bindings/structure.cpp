#include "bindings/bindings.hpp"

namespace pgmkit::bindings {

void bind_structure(py::module_) {}

}  // namespace pgmkit::bindings
