// For each cell of a contingency table, the count of every slot of the packed rows.
#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <span>
#include <vector>

#include "kernels/kernels.hpp"

namespace pgmkit::count {

// Most cells of a deep table are empty, so a cell's counts are zeroed only when it is first used.
template <class Count>
class CellCounts {
 public:
  void reset(std::size_t cells, std::size_t width) {
    if (cells * width > capacity_) {
      capacity_ = std::max(cells * width, 2 * capacity_);
      counts_.reset(new Count[capacity_ + kernels::kMaxLanes]);  // kernels read whole vectors
    }
    width_ = width;
    is_used_.assign(cells, false);
    used_.clear();
  }

  std::size_t cell_count() const { return is_used_.size(); }
  std::size_t width() const { return width_; }
  // In no particular order; a used cell may still be empty.
  std::span<const std::uint32_t> used_cells() const { return used_; }

  bool is_occupied(std::size_t cell) const { return is_used_[cell] && (*this)[cell][0] > 0; }

  // Only for used cells. Entry 0 is the cell's total.
  const Count* operator[](std::size_t cell) const { return counts_.get() + cell * width_; }

  Count* use(std::size_t cell) {
    Count* counts = counts_.get() + cell * width_;
    if (!is_used_[cell]) {
      is_used_[cell] = true;
      used_.push_back(static_cast<std::uint32_t>(cell));
      std::fill_n(counts, width_, Count{0});
    }
    return counts;
  }

 private:
  std::unique_ptr<Count[]> counts_;
  std::size_t capacity_ = 0, width_ = 0;
  std::vector<std::uint8_t> is_used_;
  std::vector<std::uint32_t> used_;
};

}  // namespace pgmkit::count
