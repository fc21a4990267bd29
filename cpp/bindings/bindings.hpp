// What the binding files share.
#pragma once

#include <pybind11/numpy.h>
#include <pybind11/pybind11.h>
#include <pybind11/stl.h>

#include <cstdint>
#include <vector>

#include "count/column.hpp"

namespace pgmkit::bindings {

namespace py = pybind11;

// NumPy allows items at odd addresses, and Dask delivers them so. Such an argument is copied.
inline constexpr int kAligned = py::detail::npy_api::NPY_ARRAY_ALIGNED_;

// Views of code arrays that the caller keeps alive. Checks each one's type, length and layout.
std::vector<count::Column> view_columns(const std::vector<py::array>& codes,
                                        const std::vector<std::uint32_t>& states, std::size_t rows);

}  // namespace pgmkit::bindings

template <>
class pybind11::detail::type_caster<pybind11::array> : public pyobject_caster<array> {
 public:
  bool load(handle given, bool /*convert*/) {
    if (!isinstance<array>(given)) return false;
    value = array::ensure(given, pgmkit::bindings::kAligned);
    return static_cast<bool>(value);
  }
};
