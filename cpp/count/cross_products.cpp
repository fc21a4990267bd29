#include "count/cross_products.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <limits>
#include <memory>
#include <numeric>

#include "math/logarithms.hpp"

namespace pgmkit::count {
namespace {

// Rows are summed in blocks, which limits rounding and keeps two panels in the nearest cache.
constexpr std::size_t kRowsInBlock = 192;
struct alignas(64) Panel {
  double values[kRowsInBlock * kernels::kPanelWidth];
};
// Narrow tables pack several blocks at a time, so that threads have enough to share.
constexpr std::size_t kPanelsAtOnce = 48;
constexpr std::size_t kMinProductsToFork = 4'000'000;
// A subtraction must leave this share of every sum of squares.
constexpr double kMinShareLeft = 1.0 / 16;

}  // namespace

CrossProducts::CrossProducts(std::span<const LinearTerm> terms, const RowSet& rows,
                             const kernels::GaussianKernels& kernels, Worker worker,
                             std::vector<bool> may_predict)
    : kernels_(&kernels),
      stride_(rounded_up(terms.size(), kernels::kRowPadding)),
      weight_(rows.weights == nullptr ? static_cast<double>(rows.size) : 0),
      may_predict_(std::move(may_predict)),
      scales_(terms.size()),
      log_squares_(terms.size()),
      matrix_(rounded_up(terms.size(), kernels::kPanelWidth) * stride_) {
  for (std::size_t index = 0; rows.weights != nullptr && index < rows.size; ++index) {
    weight_ += rows.weight(index);
  }
  worker = worker.forking_if(rows.size * size() * size() >= kMinProductsToFork);
  worker.for_each(size(),
                  [&](std::size_t term, Worker) { scales_[term] = scale_of(terms[term], rows); });
  multiply(terms, rows, worker);
  for (Scale& scale : scales_) scale.squares = 1;
  normalise(worker);
}

CrossProducts::CrossProducts(const CrossProducts& whole, double weight, std::vector<double> removed)
    : kernels_(whole.kernels_),
      stride_(whole.stride_),
      weight_(weight),
      may_predict_(whole.may_predict_),
      scales_(whole.scales_),
      log_squares_(size()),
      deferred_(std::make_shared<DeferredRows>(whole.matrix_.data(), std::move(removed), size(),
                                               stride_)) {}

std::size_t CrossProducts::bytes(std::size_t terms) {
  return (terms + kernels::kRowPadding) * (terms + kernels::kRowPadding + kRowsInBlock) *
         sizeof(double);
}

CrossProducts::Scale CrossProducts::scale_of(const LinearTerm& term, const RowSet& rows) const {
  constexpr std::size_t kRowsAtOnce = 8 * kRowsInBlock;
  double buffer[kRowsAtOnce], weights[kRowsAtOnce];
  kernels::Range range{0, std::numeric_limits<double>::min()};
  for (std::size_t first = 0; first < rows.size; first += kRowsAtOnce) {
    const std::size_t count = std::min(kRowsAtOnce, rows.size - first);
    kernels_->widen_range(rows.read(term, first, count, buffer), count, range);
  }
  const double magnitude = std::max(-range.low, range.high);
  const double unit = std::ldexp(1.0, -std::min(std::ilogb(magnitude), 1022));
  const double origin = rows.size == 0 ? 0 : *rows.read(term, 0, 1, buffer) * unit;
  std::array<double, kernels::kPanelWidth> sums{};
  for (std::size_t first = 0; first < rows.size; first += kRowsAtOnce) {
    const std::size_t count = std::min(kRowsAtOnce, rows.size - first);
    for (std::size_t index = 0; rows.weights != nullptr && index < count; ++index) {
      weights[index] = rows.weight(first + index);
    }
    kernels_->add_deviations(rows.read(term, first, count, buffer),
                             rows.weights != nullptr ? weights : nullptr, count, unit, origin,
                             sums.data());
  }
  const double sum = std::accumulate(sums.begin(), sums.end(), 0.0);
  return {unit, origin, rows.size == 0 ? 0 : sum / weight_, 0};
}

void CrossProducts::pack(std::span<const LinearTerm> terms, std::span<const std::size_t> panel,
                         const RowSet& rows, std::size_t first, std::size_t count,
                         double* packed) const {
  double buffers[kernels::kPanelWidth][kRowsInBlock], roots[kRowsInBlock];
  kernels::PanelColumns columns{};
  for (std::size_t lane = 0; lane < kernels::kPanelWidth; ++lane) {
    if (lane >= panel.size()) {  // its unit is zero
      columns.values[lane] = columns.values[0];
      continue;
    }
    const Scale& scale = scales_[panel[lane]];
    columns.values[lane] = rows.read(terms[panel[lane]], first, count, buffers[lane]);
    columns.units[lane] = scale.unit;
    columns.origins[lane] = scale.origin;
    columns.means[lane] = scale.mean;
  }
  for (std::size_t index = 0; rows.weights != nullptr && index < count; ++index) {
    roots[index] = std::sqrt(rows.weight(first + index));
  }
  kernels_->pack_panel(columns, rows.weights != nullptr ? roots : nullptr, count, packed);
}

// Rounds as a panel would, but a search starts with one of these for each column. Several blocks
// are summed side by side, so that no addition waits for the one before.
double CrossProducts::squares_of(const double* values, std::size_t rows) const {
  const auto square = [&, scale = scales_[0]](std::size_t row) {
    const double deviation = values[row] * scale.unit - scale.origin - scale.mean;
    return deviation * deviation;
  };
  double total = 0;
  std::size_t first = 0;
  const auto add_blocks = [&]<std::size_t kBlocks>(std::size_t count) {
    double sums[kBlocks] = {};
    for (std::size_t row = first; row < first + count; ++row) {
      for (std::size_t block = 0; block < kBlocks; ++block) {
        sums[block] += square(row + block * kRowsInBlock);
      }
    }
    for (const double sum : sums) total += sum;
    first += kBlocks * count;
  };
  while (first + 4 * kRowsInBlock <= rows) add_blocks.operator()<4>(kRowsInBlock);
  while (first < rows) add_blocks.operator()<1>(std::min(kRowsInBlock, rows - first));
  return total;
}

// The upper triangle, with the terms in `order`. Panels after the full ones are multiplied only by
// themselves, and share the next strip of `sums`.
void CrossProducts::add_products(std::span<const LinearTerm> terms,
                                 std::span<const std::size_t> order, std::size_t full_panels,
                                 const RowSet& rows, double* sums, Worker worker) const {
  const std::size_t panels = rounded_up(size(), kernels::kPanelWidth) / kernels::kPanelWidth;
  if (panels == 0) return;
  const std::size_t blocks = worker.can_fork() ? rounded_up(kPanelsAtOnce, panels) / panels : 1;
  const auto packed = std::make_unique_for_overwrite<Panel[]>(panels * blocks);
  const auto panel_at = [&](std::size_t panel, std::size_t block) {
    return packed[panel * blocks + block].values;
  };
  for (std::size_t start = 0; start < rows.size; start += blocks * kRowsInBlock) {
    const auto for_each_block = [&](auto visit) {
      for (std::size_t block = 0, first = start; block < blocks && first < rows.size; ++block) {
        visit(block, first, std::min(kRowsInBlock, rows.size - first));
        first += kRowsInBlock;
      }
    };
    worker.for_each(panels, [&](std::size_t panel, Worker) {
      for_each_block([&](std::size_t block, std::size_t first, std::size_t count) {
        pack(terms, order.subspan(panel * kernels::kPanelWidth), rows, first, count,
             panel_at(panel, block));
      });
    });
    worker.for_each(panels, [&](std::size_t left, Worker) {
      const std::size_t width =
          std::min(kernels::kPanelWidth, size() - left * kernels::kPanelWidth);
      const std::size_t strip = std::min(left, full_panels);
      const std::size_t end = left < full_panels ? panels : left + 1;
      for_each_block([&](std::size_t block, std::size_t, std::size_t count) {
        kernels_->multiply_strip(panel_at(left, block), panel_at(left, block), end - left,
                                 blocks * kRowsInBlock * kernels::kPanelWidth, width, count,
                                 sums + (strip * stride_ + left) * kernels::kPanelWidth, stride_);
      });
    });
  }
}

void CrossProducts::multiply(std::span<const LinearTerm> terms, const RowSet& rows, Worker worker) {
  if (size() == 1 && terms[0].column.is_numeric() && !rows.listed && !rows.weights) {
    matrix_[0] = squares_of(terms[0].column.values, rows.size);
    return;
  }
  std::vector<std::size_t> order(size());
  std::iota(order.begin(), order.end(), 0);
  const std::size_t predictors = size() - std::ranges::stable_partition(order, [&](auto term) {
                                            return may_predict(term);
                                          }).size();
  const std::size_t full_rows = rounded_up(predictors, kernels::kPanelWidth);
  if (predictors == size()) {
    add_products(terms, order, full_rows / kernels::kPanelWidth, rows, matrix_.data(), worker);
    return mirror(worker);
  }
  std::vector<double> sums((full_rows + kernels::kPanelWidth) * stride_);
  add_products(terms, order, full_rows / kernels::kPanelWidth, rows, sums.data(), worker);
  for (std::size_t a = 0; a < size(); ++a) {
    if (a % kRowsInBlock == kRowsInBlock - 1) worker.checkpoint();
    const double* own = &sums[(a < full_rows ? a : full_rows + a % kernels::kPanelWidth) * stride_];
    for (std::size_t b = a; b < (a < predictors ? size() : a + 1); ++b) {
      matrix_[order[a] * stride_ + order[b]] = matrix_[order[b] * stride_ + order[a]] = own[b];
    }
  }
}

// A panel of columns at a time, so that each line of the cache is fetched once.
void CrossProducts::mirror(Worker worker) {
  for (std::size_t first = 0; first < size(); first += kernels::kPanelWidth) {
    if (first > 0) worker.checkpoint();
    const std::size_t end = std::min(first + kernels::kPanelWidth, size());
    for (std::size_t b = 0; b < end; ++b) {
      for (std::size_t a = std::max(first, b + 1); a < end; ++a) {
        matrix_[a * stride_ + b] = matrix_[b * stride_ + a];
      }
    }
  }
}

std::vector<double> CrossProducts::diagonal() const {
  if (deferred_) return deferred_->diagonal();
  std::vector<double> entries(size());
  for (std::size_t term = 0; term < size(); ++term) entries[term] = row(term)[term];
  return entries;
}

// Moves the diagonal into the scales.
void CrossProducts::normalise(Worker worker) {
  std::vector<double> factors = diagonal();
  for (std::size_t term = 0; term < size(); ++term) {
    Scale& scale = scales_[term];
    scale.squares *= factors[term];
    log_squares_[term] = std::log(scale.squares) - 2 * std::log(scale.unit);
    factors[term] = is_constant(term) ? 0 : 1 / std::sqrt(factors[term]);
  }
  rescale(factors, worker);
}

void CrossProducts::rescale(const std::vector<double>& factors, Worker worker) {
  std::vector<double> ones(size());
  for (std::size_t term = 0; term < size(); ++term) ones[term] = std::isfinite(log_squares_[term]);
  if (deferred_) return deferred_->rescale(factors, std::move(ones));
  for (std::size_t a = 0; a < size(); ++a) {
    if (a % kRowsInBlock == kRowsInBlock - 1) worker.checkpoint();
    for (std::size_t b = 0; b < size(); ++b) matrix_[a * stride_ + b] *= factors[a] * factors[b];
    matrix_[a * stride_ + a] = ones[a];
  }
}

void CrossProducts::add_ridge(double amount, Worker worker) {
  std::vector<double> factors(size());
  for (std::size_t term = 0; term < size(); ++term) {
    const double before = log_squares_[term];
    log_squares_[term] = math::log_add(before, std::log(amount));
    factors[term] = std::exp((before - log_squares_[term]) / 2);
  }
  rescale(factors, worker);
}

CrossProducts::Part CrossProducts::part_of(std::size_t term, const Scale& theirs) const {
  if (is_constant(term)) return {0, 0};
  const Scale& ours = scales_[term];
  const double to_ours = ours.unit / theirs.unit;
  const double shift =
      (theirs.origin * to_ours - ours.origin) + (theirs.mean * to_ours - ours.mean);
  return {std::sqrt(theirs.squares / ours.squares) * to_ours, shift / std::sqrt(ours.squares)};
}

double CrossProducts::share_of_squares(std::size_t term, const CrossProducts& part,
                                       std::size_t its_term) const {
  const auto [spread, shift] = part_of(term, part.scales_[its_term]);
  return spread * spread + part.weight_ * shift * shift;
}

std::optional<CrossProducts> CrossProducts::without(std::span<const LinearTerm> terms,
                                                    const RowSet& rows, Worker worker) const {
  if (are_few(rows.size, size())) return without_few(terms, rows, worker);
  return without_many(CrossProducts(terms, rows, *kernels_, worker, may_predict_), worker);
}

bool CrossProducts::keeps_digits(const std::vector<double>& diagonal) const {
  for (std::size_t term = 0; term < size(); ++term) {
    if (!is_constant(term) && diagonal[term] < kMinShareLeft) return false;
  }
  return true;
}

// Takes off each row's deviations, and then the move of the means as if it were one more row.
std::optional<CrossProducts> CrossProducts::without_few(std::span<const LinearTerm> terms,
                                                        const RowSet& rows, Worker worker) const {
  double left = weight_;
  std::vector<double> roots, buffer(rows.size), moves(size()), removed((rows.size + 1) * stride_);
  for (std::size_t index = 0; index < rows.size; ++index) {
    left -= rows.weight(index);
    roots.push_back(std::sqrt(rows.weight(index)));
  }
  if (left < kMinShareLeft * weight_) return std::nullopt;
  for (std::size_t term = 0; term < size(); ++term) {
    if (is_constant(term)) continue;
    const Scale& scale = scales_[term];
    const double* values = rows.read(terms[term], 0, rows.size, buffer.data());
    const double inverse = 1 / std::sqrt(scale.squares);
    for (std::size_t index = 0; index < rows.size; ++index) {
      const double deviation = values[index] * scale.unit - scale.origin - scale.mean;
      removed[index * stride_ + term] = deviation * roots[index] * inverse;
      moves[term] += deviation * rows.weight(index);
    }
    removed[rows.size * stride_ + term] = moves[term] * inverse / std::sqrt(left);
  }
  worker.checkpoint();
  CrossProducts rest(*this, left, std::move(removed));
  if (!keeps_digits(rest.diagonal())) return std::nullopt;
  for (std::size_t term = 0; term < size(); ++term) rest.scales_[term].mean -= moves[term] / left;
  rest.normalise(worker);
  return rest;
}

// The pooling formula of Chan, Golub & LeVeque (1979), solved for one of the two parts.
std::optional<CrossProducts> CrossProducts::without_many(const CrossProducts& part,
                                                         Worker worker) const {
  if (weight_ - part.weight_ < kMinShareLeft * weight_) return std::nullopt;
  CrossProducts rest = *this;
  rest.weight_ -= part.weight_;
  const double between = weight_ * part.weight_ / rest.weight_;
  std::vector<Part> parts;
  for (std::size_t term = 0; term < size(); ++term) {
    parts.push_back(part_of(term, part.scales_[term]));
    rest.scales_[term].mean -=
        parts[term].shift_of_mean * std::sqrt(scales_[term].squares) * part.weight_ / rest.weight_;
  }
  for (std::size_t a = 0; a < size(); ++a) {
    for (std::size_t b = 0; b < size(); ++b) {
      rest.matrix_[a * stride_ + b] -= part.row(a)[b] * (parts[a].spread * parts[b].spread) +
                                       between * (parts[a].shift_of_mean * parts[b].shift_of_mean);
    }
    if (a % kRowsInBlock == kRowsInBlock - 1) worker.checkpoint();
  }
  if (!keeps_digits(rest.diagonal())) return std::nullopt;
  rest.normalise(worker);
  return rest;
}

}  // namespace pgmkit::count
