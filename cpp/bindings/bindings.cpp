#include "bindings/bindings.hpp"

namespace pgmkit::bindings {

std::vector<count::Column> view_columns(const std::vector<py::array>& codes,
                                        const std::vector<std::uint32_t>& states,
                                        std::size_t rows) {
  if (codes.size() != states.size()) throw py::value_error("need one state count per column");
  std::vector<count::Column> columns;
  for (std::size_t index = 0; index < codes.size(); ++index) {
    const py::array& array = codes[index];
    const py::ssize_t width = states[index] <= count::kMaxOneByteStates ? 1 : 2;
    if (array.dtype().kind() != 'u' || array.itemsize() != width || array.ndim() != 1 ||
        static_cast<std::size_t>(array.size()) != rows || !(array.flags() & py::array::c_style)) {
      throw py::value_error("codes must be contiguous unsigned arrays, one entry per row");
    }
    columns.push_back({array.data(), states[index]});
  }
  return columns;
}

}  // namespace pgmkit::bindings
