#include "bindings/bindings.hpp"

namespace pgmkit::bindings {

void bind_models(py::module_) {}

}  // namespace pgmkit::bindings
