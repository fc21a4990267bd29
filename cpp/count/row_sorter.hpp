// A counting sort of one block's rows by cell.
#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include <vector>

namespace pgmkit::count {

class RowSorter {
 public:
  // One cell's rows, followed by padding up to a whole number of row groups.
  struct Bucket {
    std::uint32_t cell, size;
    const std::uint16_t* rows;
  };

  // The buckets that are not empty. They last until the next call.
  std::span<const Bucket> sort(std::span<const std::uint16_t> rows,
                               const std::uint16_t* cell_of_row, std::size_t cell_count,
                               std::uint16_t padding);

 private:
  template <std::size_t Lanes>
  void sort_in_lanes(std::span<const std::uint16_t> rows, const std::uint16_t* cell_of_row,
                     std::size_t cell_count, std::uint16_t padding);

  std::vector<std::uint32_t> cursors_;
  std::vector<std::uint16_t> sorted_;
  std::vector<Bucket> buckets_;
};

}  // namespace pgmkit::count
