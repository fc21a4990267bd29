// Checked views of NumPy's arrays, and copies that go back.
#pragma once

#include <optional>
#include <span>

#include "bindings/bindings.hpp"

namespace pgmkit::bindings {

template <class Item>
using Array = py::array_t<Item, py::array::c_style | kAligned>;
template <class Item>
using OptionalArray = std::optional<Array<Item>>;

using Reals = Array<double>;
using Groups = OptionalArray<std::uint32_t>;  // each row's

template <class Item>
std::span<const Item> view(const Array<Item>& array) {
  return {array.data(), static_cast<std::size_t>(array.size())};
}

template <class Item>
std::span<const Item> view(const Array<Item>& array, std::size_t size) {
  if (static_cast<std::size_t>(array.size()) != size) throw py::value_error("wrong array size");
  return view(array);
}

// Without an array, the view is empty and its data null.
template <class Item>
std::span<const Item> view(const OptionalArray<Item>& array, std::size_t size) {
  return array ? view(*array, size) : std::span<const Item>();
}

// Refuses an array of another type or layout, since a converted copy would not outlive the view.
template <class Item>
std::span<const Item> view_as(const py::array& array, std::size_t size) {
  if (!py::isinstance<Array<Item>>(array)) throw py::value_error("wrong array type or layout");
  return view(py::reinterpret_borrow<Array<Item>>(array), size);
}

template <class Item>
std::span<Item> writable(Array<Item>& array) {
  return {array.mutable_data(), static_cast<std::size_t>(array.size())};
}

template <class Item>
Array<Item> as_array(const std::vector<Item>& items) {
  return Array<Item>(static_cast<py::ssize_t>(items.size()), items.data());
}

template <class Item>
std::vector<Item> as_vector(const Array<Item>& array) {
  return {array.data(), array.data() + array.size()};
}

}  // namespace pgmkit::bindings
