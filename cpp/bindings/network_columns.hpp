// The columns of a network's rows as arrays: codes, or doubles where there are no states.
#pragma once

#include "bindings/arrays.hpp"

namespace pgmkit::bindings {

inline count::Column view_column(const py::array& array, std::uint32_t states, std::size_t count) {
  if (states != 0) return view_columns({array}, {states}, count)[0];
  return {view_as<double>(array, count).data(), 0};
}

// An absent column has null codes.
inline count::Column view_column(const std::optional<py::array>& array, std::uint32_t states,
                                 std::size_t count) {
  return array ? view_column(*array, states, count) : count::Column{nullptr, states};
}

struct NewColumns {
  NewColumns(const std::vector<std::uint32_t>& states, std::size_t count) {
    for (const std::uint32_t size : states) {
      const py::dtype codes = size <= count::kMaxOneByteStates ? py::dtype::of<std::uint8_t>()
                                                               : py::dtype::of<std::uint16_t>();
      arrays.emplace_back(size == 0 ? py::dtype::of<double>() : codes,
                          py::array::ShapeContainer{static_cast<py::ssize_t>(count)});
      storage.push_back(arrays.back().mutable_data());
    }
  }

  std::vector<py::array> arrays;
  std::vector<void*> storage;
};

}  // namespace pgmkit::bindings
