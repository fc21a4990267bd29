// pgmkit._core.count: turning columns into codes or doubles.
#include <array>
#include <limits>
#include <optional>

#include "base/random.hpp"
#include "bindings/arrays.hpp"
#include "count/encode_reals.hpp"
#include "count/encode_small.hpp"
#include "count/encoder.hpp"
#include "kernels/dispatch.hpp"

namespace pgmkit::bindings {
namespace {

// A one-dimensional array is a matrix of one column.
count::StridedMatrix matrix_of(const py::array& array) {
  const bool flat = array.ndim() == 1;
  return {static_cast<const char*>(array.data()), static_cast<std::size_t>(array.shape(0)),
          flat ? 1 : static_cast<std::size_t>(array.shape(1)), array.strides(0),
          flat ? 0 : array.strides(1)};
}

template <class Number, class... Others>
std::optional<py::array> narrow(const py::array& numbers) {
  if (py::isinstance<py::array_t<Number>>(numbers)) {
    py::array_t<std::int8_t, py::array::f_style> bytes(
        std::vector(numbers.shape(), numbers.shape() + numbers.ndim()));
    if (count::narrow_to_bytes<Number>(matrix_of(numbers), bytes.mutable_data())) return bytes;
  } else if constexpr (sizeof...(Others) > 0) {
    return narrow<Others...>(numbers);
  }
  return std::nullopt;
}

py::tuple rank(const Array<std::int8_t>& numbers) {
  Array<std::uint8_t> codes(numbers.size());
  return py::make_tuple(codes, count::rank_bytes(view(numbers), codes.mutable_data()));
}

py::tuple gather(std::vector<py::array> arrays, const std::string& kernels) {
  const py::ssize_t rows = arrays.empty() ? 0 : arrays[0].size();
  std::vector<count::RealColumn> columns;
  for (py::array& array : arrays) {
    if (array.ndim() != 1 || array.size() != rows) throw py::value_error("need equal columns");
    const bool single_precision = py::isinstance<py::array_t<float>>(array);
    if (!single_precision) array = py::array_t<double>(array);  // converts only if it must
    columns.push_back({matrix_of(array), single_precision});
  }
  Array<double> block({static_cast<py::ssize_t>(arrays.size()), rows});
  py::list traits;
  for (const auto [finite, whole, range] :
       count::gather_reals(columns, static_cast<std::size_t>(rows), block.mutable_data(),
                           *kernels::kernels_named(kernels).gaussian)) {
    traits.append(py::make_tuple(finite, whole, py::make_tuple(range.low, range.high)));
  }
  return py::make_tuple(block, traits);
}

template <class From>
py::array recode_array(const Array<From>& codes, const std::vector<std::uint16_t>& table,
                       std::uint32_t states) {
  const auto recode_as = [&]<class To>(Array<To> target) -> py::array {
    const auto is_unknown = [&](std::uint16_t code) {
      return code >= states &&
             code != std::numeric_limits<To>::max();  // that marks a missing value
    };
    if (std::ranges::any_of(table, is_unknown) ||
        !count::recode(view(codes), table, target.mutable_data())) {
      throw py::value_error("a code has no state");
    }
    return target;
  };
  if (states <= count::kMaxOneByteStates) return recode_as(Array<std::uint8_t>(codes.size()));
  return recode_as(Array<std::uint16_t>(codes.size()));
}

// Equal objects of different types, such as 1 and True, get different codes.
py::tuple encode_objects(const count::StridedMatrix& items) {
  Array<std::uint32_t> codes(static_cast<py::ssize_t>(items.rows));
  py::list values;
  const auto add = [&](PyObject* item) {
    values.append(item);
    return static_cast<std::uint32_t>(values.size() - 1);
  };
  count::Encoder texts;
  std::vector<std::uint32_t> code_by_text;
  py::dict code_by_key;
  const auto look_up = [&](PyObject* item) {
    if (PyUnicode_CheckExact(item) && PyUnicode_IS_COMPACT_ASCII(item)) {
      const std::size_t text =
          texts.code_of({static_cast<const char*>(PyUnicode_DATA(item)),
                         static_cast<std::size_t>(PyUnicode_GET_LENGTH(item))});
      if (text == code_by_text.size()) code_by_text.push_back(add(item));
      return code_by_text[text];
    }
    const py::tuple key = py::make_tuple(py::type::handle_of(item), py::handle(item));
    if (PyObject* code = PyDict_GetItemWithError(code_by_key.ptr(), key.ptr())) {
      return static_cast<std::uint32_t>(PyLong_AsSize_t(code));
    }
    if (PyErr_Occurred()) throw py::error_already_set();
    code_by_key[key] = values.size();
    return add(item);
  };

  // Most columns repeat a few objects, which are then known by their address alone.
  std::array<std::pair<PyObject*, std::uint32_t>, 1024> recent{};
  std::uint32_t* target = codes.mutable_data();
  for (std::size_t row = 0; row < items.rows; ++row) {
    PyObject* item = count::load_unaligned<PyObject*>(items.at(row, 0));
    if (item == nullptr) item = Py_None;
    auto& entry = recent[scramble(reinterpret_cast<std::uintptr_t>(item)) % recent.size()];
    if (entry.first != item) entry = {item, look_up(item)};
    target[row] = entry.second;
  }
  return py::make_tuple(codes, values);
}

py::tuple encode_object_array(const py::array& objects) {
  if (objects.dtype().kind() != 'O') throw py::type_error("need an array of objects");
  return encode_objects(matrix_of(objects));
}

py::tuple encode_tuple(const py::tuple& objects) {
  const auto* items = reinterpret_cast<const char*>(PySequence_Fast_ITEMS(objects.ptr()));
  return encode_objects({items, objects.size(), 1, sizeof(PyObject*), 0});
}

// `buffers` are those of an Arrow array; `offset_bytes` is 0 for string views, which have none.
void add_text(count::Encoder& encoder, const std::vector<std::optional<py::buffer>>& buffers,
              std::size_t first, std::size_t count, int offset_bytes) {
  std::vector<py::buffer_info> held;
  std::vector<std::string_view> bytes(std::max<std::size_t>(buffers.size(), 3));
  for (std::size_t index = 0; index < buffers.size(); ++index) {
    if (!buffers[index]) continue;
    const py::buffer_info& info = held.emplace_back(buffers[index]->request());
    bytes[index] = {static_cast<const char*>(info.ptr),
                    static_cast<std::size_t>(info.size * info.itemsize)};
  }
  const count::ArrowRows rows{first, count, bytes[0]};
  const py::gil_scoped_release release;
  if (offset_bytes == 4) return encoder.add_strings<std::uint32_t>(rows, bytes[1], bytes[2]);
  if (offset_bytes == 8) return encoder.add_strings<std::uint64_t>(rows, bytes[1], bytes[2]);
  encoder.add_views(rows, bytes[1], std::span(bytes).subspan(2));
}

void add_fixed(count::Encoder& encoder, const py::array& items) {
  encoder.add_fixed(matrix_of(items), static_cast<std::size_t>(items.itemsize()));
}

py::array codes_of(const count::Encoder& encoder) {
  return std::visit(
      [](const auto& codes) {
        return py::array(static_cast<py::ssize_t>(codes.size()), codes.data());
      },
      encoder.codes());
}

py::list texts_of(const count::Encoder& encoder) {
  py::list texts;
  for (std::size_t code = 0; code < encoder.value_count(); ++code) {
    const auto text = encoder.value(code);
    texts.append(text ? py::object(py::str(*text)) : py::none());
  }
  return texts;
}

}  // namespace

void bind_count(py::module_ module) {
  module.def("narrow", narrow<std::int64_t, double, std::int32_t, std::int16_t, std::int8_t, float,
                              std::uint8_t, std::uint16_t, std::uint32_t, std::uint64_t>);
  module.def("rank", rank);
  module.def("gather_reals", gather);
  module.def("recode", recode_array<std::uint8_t>);
  module.def("recode", recode_array<std::uint32_t>);
  module.def("encode_objects", encode_tuple);
  module.def("encode_objects", encode_object_array);
  py::class_<count::Encoder>(module, "Encoder")
      .def(py::init())
      .def("add_fixed", add_fixed)
      .def("add_text", add_text)
      .def("codes", codes_of)
      .def("texts", texts_of)
      .def("packed",
           [](const count::Encoder& encoder) { return py::bytes(encoder.packed_values()); });
}

}  // namespace pgmkit::bindings
