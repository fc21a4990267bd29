#include "model/distinct_parents.hpp"

#include <algorithm>
#include <bit>
#include <cstring>
#include <numeric>

namespace pgmkit::model {
namespace {

// Rows in which more parents vary are seldom alike. It affects only the speed.
constexpr std::ptrdiff_t kMaxVaryingToMerge = 4;

template <class Use>
void with_cells(const count::Column& column, Use use) {
  column.states > 0 ? column.visit(use) : use(static_cast<const double*>(column.codes));
}

}  // namespace

void read_as_reals(const Rows& rows, std::size_t column, count::RowBlock block, double* values) {
  with_cells(rows.columns[column],
             [&](const auto* cells) { std::copy_n(cells + block.first, block.size, values); });
}

void DistinctParents::read(const Rows& rows, const count::Axes& family, count::RowBlock block) {
  const std::size_t parents = family.size() - 1;
  size_ = block.size;
  values_.resize(std::max(values_.size(), parents * kernels::kTreeRows));
  varies_.resize(parents);
  for (std::size_t parent = 0; parent < parents; ++parent) {
    with_cells(rows.columns[family[parent]], [&](const auto* column) {
      const auto* const cells = column + block.first;
      varies_[parent] = std::memcmp(cells, cells + 1, (size_ - 1) * sizeof *cells) != 0;
      std::copy_n(cells, varies_[parent] ? size_ : 1, &values_[parent * kernels::kTreeRows]);
    });
  }
  if (rows.groups) {
    std::copy_n(rows.groups + block.first, size_, groups_.begin());
  } else {
    groups_.fill(kNewGroup);
  }
  const auto varying = std::ranges::count(varies_, 1);
  if (varying == 0 && !rows.groups) {
    configurations_.fill(0);
    size_ = 1;
  } else if (varying <= kMaxVaryingToMerge) {
    merge_repeats();
  } else {
    std::iota(configurations_.begin(), configurations_.end(), 0);
  }
}

// Rows are compared by a 64-bit hash. A row that finds its slot taken is simply listed again.
void DistinctParents::merge_repeats() {
  constexpr int kSlotBits = 10;
  std::array<std::uint64_t, kernels::kTreeRows> hashes;
  // Unscrambled, the next group would cancel a value's last bit, as between 0.1 + 0.2 and 0.3.
  std::transform(groups_.begin(), groups_.begin() + size_, hashes.begin(), scramble);
  for (std::size_t parent = 0; parent < varies_.size(); ++parent) {
    if (!varies_[parent]) continue;
    const double* const own = values(parent);
    for (std::size_t row = 0; row < size_; ++row)
      hashes[row] = scramble(hashes[row] + std::bit_cast<std::uint64_t>(own[row]));
  }
  std::array<std::uint8_t, 1 << kSlotBits> slots{};
  std::array<std::uint8_t, kernels::kTreeRows + 1> firsts{};
  const std::size_t count = size_;
  for (std::size_t row = count; row-- > 0;)
    slots[hashes[row] >> (64 - kSlotBits)] = static_cast<std::uint8_t>(row);
  std::size_t found = 0;
  for (std::size_t row = 0; row < count; ++row) {
    const std::size_t first = slots[hashes[row] >> (64 - kSlotBits)];
    const std::size_t original = row - (row - first) * (hashes[first] == hashes[row]);
    configurations_[row] = static_cast<std::uint8_t>(found);
    configurations_[row] = configurations_[original];
    firsts[found] = static_cast<std::uint8_t>(row);
    found += original == row;
  }
  if (found == count) return;
  size_ = found;
  for (std::size_t at = 0; at < found; ++at) groups_[at] = groups_[firsts[at]];
  for (std::size_t parent = 0; parent < varies_.size(); ++parent) {
    double* const own = &values_[parent * kernels::kTreeRows];
    for (std::size_t at = 0; at < found && varies_[parent]; ++at) own[at] = own[firsts[at]];
  }
}

}  // namespace pgmkit::model
