// Decision trees as local models.
#include "bindings/bindings.hpp"

namespace pgmkit::bindings {

void bind_trees(py::module_) {}

}  // namespace pgmkit::bindings
