#include "bindings/bindings.hpp"

namespace pgmkit::bindings {

void bind_data(py::module_) {}

}  // namespace pgmkit::bindings
