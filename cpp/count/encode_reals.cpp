#include "count/encode_reals.hpp"

#include <cmath>

namespace pgmkit::count {
namespace {

// Columns of a row-major matrix share cache lines, so neighbours are copied a tile at a time.
constexpr std::size_t kTileColumns = 64, kTileRows = 256;

// Returns whether all are finite. That is gathered as bits, so that the loop is vectorised.
template <class Number>
bool copy_run(const char* source, auto step, std::span<double> target) {
  std::uint64_t not_finite = 0;
  for (double& copy : target) {
    const double number = load_unaligned<Number>(source);
    not_finite |= std::bit_cast<std::uint64_t>(number - number);
    copy = number;
    source += step;
  }
  return not_finite == 0;
}

template <class Number>
bool copy_rows(const StridedMatrix& numbers, std::size_t first, std::span<double> target) {
  constexpr std::integral_constant<std::ptrdiff_t, sizeof(Number)> kAdjacent;
  const char* const source = numbers.at(first, 0);
  return numbers.row_step == kAdjacent ? copy_run<Number>(source, kAdjacent, target)
                                       : copy_run<Number>(source, numbers.row_step, target);
}

bool is_whole(double number) { return number == std::trunc(number); }

}  // namespace

std::vector<RealTraits> gather_reals(std::span<const RealColumn> columns, std::size_t rows,
                                     double* target, const kernels::GaussianKernels& kernels) {
  std::vector<RealTraits> traits(columns.size());
  for (std::size_t left = 0; left < columns.size();) {
    const bool strided = columns[left].numbers.row_step > std::ptrdiff_t{sizeof(double)};
    const std::size_t right = std::min(columns.size(), left + (strided ? kTileColumns : 1));
    const std::size_t height = strided ? kTileRows : rows;
    for (std::size_t first = 0; first < rows; first += height) {
      for (std::size_t index = left; index < right; ++index) {
        const auto& [numbers, single_precision] = columns[index];
        const std::span run(target + index * rows + first, std::min(height, rows - first));
        traits[index].finite &= single_precision ? copy_rows<float>(numbers, first, run)
                                                 : copy_rows<double>(numbers, first, run);
        traits[index].whole = traits[index].whole && std::ranges::all_of(run, is_whole);
        kernels.widen_range(run.data(), run.size(), traits[index].range);
      }
    }
    left = right;
  }
  return traits;
}

}  // namespace pgmkit::count
