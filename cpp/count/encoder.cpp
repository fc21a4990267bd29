#include "count/encoder.hpp"

#include <algorithm>
#include <array>
#include <stdexcept>

#include "base/hash_table.hpp"
#include "base/random.hpp"

namespace pgmkit::count {
namespace {

constexpr std::size_t kKeyBytes = 16;

// Read from kKeyBytes - n, this is a mask that keeps the first n bytes of a key.
constexpr auto kKeepMask = [] {
  std::array<char, 2 * kKeyBytes> mask{};
  std::fill_n(mask.begin(), kKeyBytes, static_cast<char>(0xff));
  return mask;
}();

std::uint64_t word_at(const char* address) { return load_unaligned<std::uint64_t>(address); }

const char* end_of(std::string_view bytes) { return bytes.data() + bytes.size(); }

[[noreturn]] void throw_damaged() {
  throw std::invalid_argument("an Arrow array points outside its buffers");
}

void require_intact(bool intact) {
  if (!intact) throw_damaged();
}

std::string_view slice(std::string_view bytes, std::size_t start, std::size_t stop) {
  require_intact(start <= stop && stop <= bytes.size());
  return {bytes.data() + start, stop - start};
}

void require_rows(const ArrowRows& rows, std::size_t available) {
  const std::size_t stop = rows.first + rows.count;
  require_intact(rows.count == 0 || (stop <= available &&
                                     (rows.validity.empty() || stop <= 8 * rows.validity.size())));
}

}  // namespace

// Masking a whole key avoids branching on the length, which varies from row to row.
inline Encoder::Key Encoder::short_key(const char* bytes, std::size_t size) {
  const char* mask = kKeepMask.data() + kKeyBytes - size;
  return {word_at(bytes) & word_at(mask), word_at(bytes + 8) & word_at(mask + 8), size};
}

inline std::size_t Encoder::first_slot(const Key& key) const {
  return (key.low * kGoldenRatio + key.high * 0xbf58476d1ce4e5b9) >> (64 - slot_bits_);
}

// The usual case, kept small enough to inline: a short value that is found at the first try.
inline std::uint32_t Encoder::code_of(std::string_view value, const char* readable_end) {
  if (value.size() <= kKeyBytes && readable_end - value.data() >= std::ptrdiff_t{kKeyBytes})
      [[likely]] {
    const Key key = short_key(value.data(), value.size());
    const std::uint32_t code = slots_[first_slot(key)];
    if (code != kNoCode && keys_[code] == key) [[likely]]
      return code;
  }
  return code_of(value);
}

[[gnu::noinline]] std::uint32_t Encoder::code_of(std::string_view value) {
  const char* bytes = value.data();
  const std::size_t size = value.size();
  Key key{0, 0, size};
  if (size > kKeyBytes) {
    for (std::size_t start = 0; start + 8 < size; start += 8) {
      key.low = scramble(key.low ^ word_at(bytes + start));
    }
    key.high = word_at(bytes + size - 8);
  } else {
    std::array<char, kKeyBytes> padded{};
    std::ranges::copy(value, padded.begin());
    key = short_key(padded.data(), size);
  }
  const std::uint32_t code = probe(slots_, first_slot(key), [&](std::uint32_t known) {
    return known == kNoCode ||
           (keys_[known] == key && (size <= kKeyBytes || this->value(known) == value));
  });
  return code == kNoCode ? insert(value, key.low, key.high) : code;
}

std::uint32_t Encoder::insert(std::string_view value, std::uint64_t low, std::uint64_t high) {
  if (keys_.size() == kNoCode) throw std::length_error("too many distinct values");
  const auto code = static_cast<std::uint32_t>(keys_.size());
  keys_.push_back({low, high, value.size()});
  packed_.append(value);
  starts_.push_back(packed_.size());
  if (4 * keys_.size() > slots_.size()) {
    slots_.assign(std::size_t{1} << ++slot_bits_, kNoCode);
    for (std::uint32_t earlier = 0; earlier < code; ++earlier) place(earlier);
  }
  place(code);
  return code;
}

void Encoder::place(std::uint32_t code) {
  probe(slots_, first_slot(keys_[code]), [](auto slot) { return slot == kNoCode; }) = code;
}

std::uint32_t Encoder::null_code() {
  // The key of empty text is all zeros, so no search finds this one.
  if (null_code_ == kNoCode) null_code_ = insert({}, 1, 1);
  return null_code_;
}

template <class CodeOf>
void Encoder::add_rows(std::size_t count, CodeOf code_of_row) {
  std::array<std::uint32_t, 1024> block;
  for (std::size_t first = 0; first < count; first += block.size()) {
    const std::size_t size = std::min(block.size(), count - first);
    for (std::size_t index = 0; index < size; ++index) block[index] = code_of_row(first + index);
    if (const auto* bytes = std::get_if<0>(&codes_); bytes && value_count() > 256) {
      codes_ = std::vector<std::uint32_t>(bytes->begin(), bytes->end());
    }
    std::visit([&](auto& codes) { codes.insert(codes.end(), block.data(), block.data() + size); },
               codes_);
  }
}

void Encoder::add_fixed(const StridedMatrix& items, std::size_t width) {
  if (items.rows == 0) return;
  const char* end = std::max(items.at(0, 0), items.at(items.rows - 1, 0)) + width;
  add_rows(items.rows,
           [=, this](std::size_t row) { return code_of({items.at(row, 0), width}, end); });
}

template <class Offset>
void Encoder::add_strings(ArrowRows rows, std::string_view offsets, std::string_view text) {
  require_rows(rows, std::max<std::size_t>(offsets.size() / sizeof(Offset), 1) - 1);
  add_rows(rows.count, [=, this](std::size_t index) {
    const std::size_t row = rows.first + index;
    if (rows.is_null(row)) return null_code();
    const char* offset = offsets.data() + row * sizeof(Offset);
    const auto start = load_unaligned<Offset>(offset);
    const auto stop = load_unaligned<Offset>(offset + sizeof(Offset));
    return code_of(slice(text, start, stop), end_of(text));
  });
}

template void Encoder::add_strings<std::uint32_t>(ArrowRows, std::string_view, std::string_view);
template void Encoder::add_strings<std::uint64_t>(ArrowRows, std::string_view, std::string_view);

void Encoder::add_views(ArrowRows rows, std::string_view views,
                        std::span<const std::string_view> texts) {
  // A view is a length, then the text itself if it fits, or else a prefix, a buffer and an offset.
  constexpr std::size_t kViewBytes = 16, kInlineBytes = 12;
  require_rows(rows, views.size() / kViewBytes);
  add_rows(rows.count, [=, this](std::size_t index) {
    const std::size_t row = rows.first + index;
    if (rows.is_null(row)) return null_code();
    const char* view = views.data() + row * kViewBytes;
    const std::size_t size = load_unaligned<std::uint32_t>(view);
    if (size <= kInlineBytes) return code_of({view + 4, size}, end_of(views));
    const std::size_t buffer = load_unaligned<std::uint32_t>(view + 8);
    const std::size_t start = load_unaligned<std::uint32_t>(view + 12);
    require_intact(buffer < texts.size());
    return code_of(slice(texts[buffer], start, start + size), end_of(texts[buffer]));
  });
}

std::optional<std::string_view> Encoder::value(std::size_t code) const {
  if (code == null_code_) return std::nullopt;
  return slice(packed_, starts_[code], starts_[code + 1]);
}

}  // namespace pgmkit::count
