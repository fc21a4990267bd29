// Learning tractable networks.
#include "bindings/bindings.hpp"

namespace pgmkit::bindings {

void bind_tractable(py::module_) {}

}  // namespace pgmkit::bindings
