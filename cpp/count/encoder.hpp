// Numbering the distinct values of a column in order of appearance, one piece at a time.
#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <variant>
#include <vector>

#include "count/encode_small.hpp"

namespace pgmkit::count {

// Which rows of an Arrow array to read, and which of those are null.
struct ArrowRows {
  std::size_t first, count;
  std::string_view validity;  // one bit a row; empty if no row is null

  bool is_null(std::size_t row) const {
    return !validity.empty() && !((validity[row / 8] >> (row % 8)) & 1);
  }
};

// Values are compared as bytes, so one table serves text, numbers and dates.
class Encoder {
 public:
  // The narrowest type that has been enough so far.
  using Codes = std::variant<std::vector<std::uint8_t>, std::vector<std::uint32_t>>;

  // Adds the first column of a matrix whose items take `width` bytes.
  void add_fixed(const StridedMatrix& items, std::size_t width);
  // Adds an Arrow string array (32-bit offsets) or large string array (64-bit).
  template <class Offset>
  void add_strings(ArrowRows rows, std::string_view offsets, std::string_view text);
  // Adds an Arrow string view array.
  void add_views(ArrowRows rows, std::string_view views, std::span<const std::string_view> texts);

  // Numbers one value without adding a row.
  std::uint32_t code_of(std::string_view value);

  const Codes& codes() const { return codes_; }
  std::size_t value_count() const { return starts_.size() - 1; }
  // Empty for the code that stands for nulls.
  std::optional<std::string_view> value(std::size_t code) const;
  // All values, end to end.
  std::string_view packed_values() const { return packed_; }

 private:
  static constexpr std::uint32_t kNoCode = UINT32_MAX;

  // Holds a value of up to 16 bytes whole; of a longer one, a digest and the last 8 bytes.
  struct Key {
    std::uint64_t low, high, size;
    bool operator==(const Key&) const = default;
  };

  static Key short_key(const char* bytes, std::size_t size);
  std::size_t first_slot(const Key& key) const;
  template <class CodeOf>
  void add_rows(std::size_t count, CodeOf code_of_row);
  // Bytes up to `readable_end` may be read, though they lie beyond the value.
  std::uint32_t code_of(std::string_view value, const char* readable_end);
  std::uint32_t insert(std::string_view value, std::uint64_t low, std::uint64_t high);
  std::uint32_t null_code();
  void place(std::uint32_t code);

  Codes codes_;
  std::string packed_;
  std::vector<std::size_t> starts_{0};  // of each value in packed_, then the end
  std::vector<Key> keys_;               // by code
  int slot_bits_ = 10;  // sparse while small, since each collision is a mispredicted branch
  std::vector<std::uint32_t> slots_ = std::vector(std::size_t{1} << slot_bits_, kNoCode);
  std::uint32_t null_code_ = kNoCode;
};

}  // namespace pgmkit::count
