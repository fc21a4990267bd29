#include "count/merge_rows.hpp"

#include <algorithm>
#include <array>
#include <bit>
#include <cmath>
#include <cstring>
#include <optional>

#include "base/hash_table.hpp"
#include "base/random.hpp"
#include "count/packed_rows.hpp"

namespace pgmkit::count {
namespace {

// Fewer rows are counted faster than they are merged, and wider ones are seldom equal.
constexpr std::size_t kMinRowsToMerge = 30'000;
constexpr std::size_t kMaxSlotsToMerge = 2 * kernels::kUnitSlots;
// From here on, a sample's count of kinds is never a tenth too high, so it decides nothing wrongly.
constexpr std::size_t kMinRowsToSample = 1'000'000;

struct WeightedRow {
  std::uint32_t row, weight;
};

bool has_whole_weights(const Table& table) {
  return table.total_weight() < 0x1p31 &&
         std::ranges::all_of(table.weights(), [](double w) { return w == std::floor(w); });
}

bool may_have_many_equal_rows(const Table& table) {
  std::size_t slots = 1;
  for (std::size_t index = 0; index < table.column_count(); ++index) {
    if (!PackedRows::is_packed(table.column(index).states, table.rows())) return false;
    slots += table.column(index).states - 1;
  }
  return table.rows() >= kMinRowsToMerge && slots <= kMaxSlotsToMerge;
}

std::uint32_t weight_of(const Table& table, std::size_t row) {
  return table.weights().empty() ? 1 : static_cast<std::uint32_t>(table.weights()[row]);
}

template <std::size_t Words>
std::uint64_t hash_of(const std::array<std::uint64_t, Words>& key) {
  std::uint64_t hash = 0;
  for (const std::uint64_t word : key) hash = scramble(hash ^ word);
  return hash;
}

// Tells from one kind of row in 64, which takes no large table and few cache misses.
template <class Key>
bool has_clearly_too_many_kinds(const Table& table, const PackedRows& packed, Worker worker) {
  constexpr std::size_t kShare = 64;
  std::vector<std::uint64_t> hashes;
  for (std::size_t index = 0; index < table.blocks().size(); ++index) {
    worker.checkpoint();
    for (std::size_t row = 0; row < table.blocks()[index].rows; ++row) {
      Key key;
      std::memcpy(&key, packed.block(index) + row * sizeof key, sizeof key);
      if (const std::uint64_t hash = hash_of(key); hash % kShare == 0) hashes.push_back(hash);
    }
  }
  std::ranges::sort(hashes);
  const auto kinds = std::unique(hashes.begin(), hashes.end()) - hashes.begin();
  return static_cast<std::size_t>(kinds) * kShare > table.rows() * 11 / 20;
}

// One of each kind of row, unless more than half of the rows differ.
template <std::size_t Words>
std::optional<std::vector<WeightedRow>> distinct_rows(const Table& table, const PackedRows& packed,
                                                      Worker worker) {
  using Key = std::array<std::uint64_t, Words>;
  std::vector<std::uint32_t> places(std::bit_ceil(table.rows()));  // 1 + an index, or 0 if free
  const std::size_t mask = places.size() - 1;
  std::vector<WeightedRow> distinct;
  std::vector<Key> distinct_keys, keys;
  // Pages that are never written take no memory, whereas growing holds two copies.
  distinct.reserve(table.rows() / 2);
  distinct_keys.reserve(table.rows() / 2);
  for (std::size_t index = 0; index < table.blocks().size(); ++index) {
    worker.checkpoint();
    const auto [first, rows] = table.blocks()[index];
    if (index == 1 && table.rows() >= kMinRowsToSample && distinct.size() > first * 9 / 10 &&
        has_clearly_too_many_kinds<Key>(table, packed, worker)) {
      return std::nullopt;
    }
    keys.resize(rows);
    std::memcpy(keys.data(), packed.block(index), rows * sizeof(Key));
    const auto home_of = [&](std::size_t row) {
      return hash_of(keys[std::min(row, rows - 1)]) & mask;
    };
    for (std::size_t row = 0; row < rows; ++row) {
      __builtin_prefetch(&places[home_of(row + 16)]);
      if (const std::uint32_t soon = places[home_of(row + 8)])
        __builtin_prefetch(&distinct_keys[soon - 1]);
      std::uint32_t& place = probe(places, home_of(row), [&](std::uint32_t known) {
        return known == 0 || std::memcmp(&distinct_keys[known - 1], &keys[row], sizeof(Key)) == 0;
      });
      if (place == 0) {
        if (distinct.size() >= table.rows() / 2) return std::nullopt;
        distinct.push_back({static_cast<std::uint32_t>(first + row), 0});
        distinct_keys.push_back(keys[row]);
        place = static_cast<std::uint32_t>(distinct.size());
      }
      distinct[place - 1].weight += weight_of(table, first + row);
    }
  }
  return distinct;
}

std::optional<std::vector<WeightedRow>> distinct_rows(const Table& table, Worker worker) {
  const PackedRows packed(table, worker);
  return packed.units() == 1 ? distinct_rows<2>(table, packed, worker)
                             : distinct_rows<4>(table, packed, worker);
}

Table by_binary_digit(const Table& table, const std::vector<WeightedRow>& rows, Worker worker) {
  std::vector<std::vector<std::uint32_t>> by_digit(31);
  for (const auto [row, weight] : rows) {
    for (std::uint32_t rest = weight; rest != 0; rest &= rest - 1) {
      by_digit[std::countr_zero(rest)].push_back(row);
    }
  }
  return Table(table, by_digit, worker);
}

}  // namespace

Table merge_rows(Table table, Worker worker) {
  if (!has_whole_weights(table)) return table;
  if (may_have_many_equal_rows(table)) {
    if (const auto rows = distinct_rows(table, worker))
      return by_binary_digit(table, *rows, worker);
  }
  if (table.weights().empty()) return table;
  std::vector<WeightedRow> rows;
  std::size_t digits = 0;
  for (std::uint32_t row = 0; row < table.rows(); ++row) {
    rows.push_back({row, weight_of(table, row)});
    digits += std::popcount(rows.back().weight);
  }
  // The kernel for real weights takes about four times as long for a row.
  return digits <= 3 * table.rows() ? by_binary_digit(table, rows, worker) : std::move(table);
}

}  // namespace pgmkit::count
