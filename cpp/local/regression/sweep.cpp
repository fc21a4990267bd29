#include "local/regression/sweep.hpp"

#include <algorithm>
#include <cstdint>
#include <functional>
#include <utility>

namespace pgmkit::local::regression {

void list_segments(GroupStarts starts, std::size_t first, std::size_t rows,
                   std::vector<kernels::Segment>& segments) {
  segments.clear();
  auto end = std::ranges::upper_bound(starts, first);
  for (std::size_t row = 0; row < rows; ++end) {
    const std::size_t last = std::min(*end - first, rows);
    segments.push_back({static_cast<std::size_t>(end - starts.begin() - 1), row, last - row});
    row = last;
  }
}

Sweep::Sweep(const Sample& sample, std::size_t fitted_terms, Effort& effort)
    : sample_(sample),
      fitted_(fitted_terms),
      terms_(sample.terms.size()),
      equations_(sample.responses.size()),
      effort_(effort),
      buffer_((3 * equations_ + terms_ + 4) * kernels::kRegressionRows + kernels::kRealLanes),
      columns_(terms_ + equations_),
      partners_(fitted_ + 1) {
  // Vectors that straddle cache lines are slower to load.
  means_ = buffer_.data() + -(reinterpret_cast<std::uintptr_t>(buffer_.data()) / sizeof(double)) %
                                kernels::kRealLanes;
  residuals_ = means_ + (equations_ + 1) * kernels::kRegressionRows;
  covariances_ = residuals_ + equations_ * kernels::kRegressionRows;
  thirds_ = covariances_ + kernels::kRegressionRows;
  fourths_ = thirds_ + kernels::kRegressionRows;
  indicators_ = fourths_ + kernels::kRegressionRows;
}

void Sweep::clear() {
  value_ = 0;
  gradient_.assign(equations_ * terms_, 0);
  products_.assign(products_at(equations_, 0, 0), 0);
}

void Sweep::run(std::span<const double> coefficients, std::size_t stride) {
  clear();
  for (std::size_t first = 0; first < sample_.rows; first += stride * kernels::kRegressionRows) {
    const kernels::ResponseBlock block = predict_block(coefficients, first, sample_.rows);
    value_ += loops().respond(block);
    add_derivatives(block, nullptr, nullptr);
  }
}

// Each block has its linear predictors with the offsets, and `segments_` are its own.
template <class Visit>
void Sweep::for_each_block(std::span<const double> coefficients, const GroupBatch& batch,
                           Visit visit) {
  const GroupStarts starts = batch.starts;
  for (std::size_t first = starts.front(); first < starts.back();
       first += kernels::kRegressionRows) {
    const kernels::ResponseBlock block = predict_block(coefficients, first, starts.back());
    list_segments(starts, first, block.rows, segments_);
    const double* const offsets = spread(batch.offsets, covariances_);
    for (std::size_t equation = 0; equation < equations_; ++equation) {
      double* const own = means_ + equation * kernels::kRegressionRows;
      std::transform(own, own + block.rows, offsets, own, std::plus());
    }
    visit(block);
  }
}

const double* Sweep::spread(const double* by_group, double* by_row) const {
  if (by_group == nullptr) return nullptr;
  for (const auto& [group, first, rows] : segments_) {
    for (std::size_t row = first; row < first + rows; row += kernels::kRealLanes) {
      std::fill_n(by_row + row, kernels::kRealLanes, double{by_group[group]});
    }
  }
  return by_row;
}

void Sweep::add(std::span<const double> coefficients, const GroupBatch& batch) {
  padded_groups_ = padded(batch.size());
  pulls_.assign(pulls_at(batch.orders, 0, 0), 0);
  for_each_block(coefficients, batch, [&](const kernels::ResponseBlock& block) {
    value_ += loops().respond(block);
    if (batch.orders == 0) return;
    add_derivatives(block, spread(batch.thirds, thirds_), spread(batch.fourths, fourths_));
    add_pulls(block, batch.orders);
  });
}

void Sweep::write_odds(std::span<const double> coefficients, const GroupBatch& batch, double* odds,
                       double* observed) {
  for_each_block(coefficients, batch, [&](const kernels::ResponseBlock& block) {
    std::fill_n(odds, block.rows, 0.0);
    std::fill_n(observed, block.rows, 0.0);
    for (std::size_t equation = 0; equation < equations_; ++equation) {
      double* const own = means_ + equation * kernels::kRegressionRows;
      loops().exponentiate(own, block.rows);
      std::transform(odds, odds + block.rows, own, odds, std::plus());
      std::transform(observed, observed + block.rows, block.observed[equation], observed,
                     std::plus());
    }
    odds += block.rows, observed += block.rows;
  });
}

kernels::ResponseBlock Sweep::predict_block(std::span<const double> coefficients, std::size_t first,
                                            std::size_t end) {
  const std::size_t rows = std::min(kernels::kRegressionRows, end - first);
  for (std::size_t index = 0; index < columns_.size(); ++index) {
    const Term& term = index < terms_ ? sample_.terms[index] : sample_.responses[index - terms_];
    // The intercept's ones are the same in every block, and the first are in the cache.
    columns_[index] = term.block(index == 0 ? 0 : first, rows, loops(),
                                 indicators_ + index * kernels::kRegressionRows);
  }
  std::copy_n(columns_.begin(), fitted_, partners_.begin());
  for (std::size_t equation = 0; equation < equations_; ++equation) {
    const double* own = &coefficients[equation * fitted_];
    loops().predict(&columns_[1], own + 1, fitted_ - 1, own[0], rows,
                    means_ + equation * kernels::kRegressionRows);
  }
  add_work(rows, 20 * equations_ + (equations_ + 2) * terms_);
  return {sample_.link,      equations_, rows,      sample_.weights + first,
          &columns_[terms_], means_,     residuals_};
}

void Sweep::add_derivatives(const kernels::ResponseBlock& block, const double* thirds,
                            const double* fourths) {
  std::size_t products = 0;
  for (std::size_t later = 0; later < equations_; ++later) {
    loops().add_products(residuals_ + later * kernels::kRegressionRows, columns_[0],
                         columns_.data(), terms_, block.rows, &gradient_[later * terms_]);
    for (std::size_t earlier = 0; earlier <= later; ++earlier) {
      loops().covary(block, later, earlier, thirds, fourths, covariances_);
      for (std::size_t term = 0, first_rival = 0; term < terms_; ++term) {
        // Two indicators of one variable are never both set, so their products stay zero.
        const std::uint16_t* const codes = sample_.terms[term].codes;
        if (codes == nullptr || codes != sample_.terms[first_rival].codes) first_rival = term;
        const std::size_t own = std::min(term, fitted_), others = std::min(first_rival, fitted_);
        double* const sums = &products_[products_at(later, earlier, term)];
        const double* const displaced = std::exchange(partners_[others], columns_[term]);
        std::swap(sums[others], sums[own]);
        loops().add_products(covariances_, columns_[term], partners_.data(), others + 1, block.rows,
                             sums);
        std::swap(sums[others], sums[own]);
        partners_[others] = displaced;
        products += others + 3;
      }
    }
  }
  add_work(block.rows, equations_ * terms_ + products);
}

void Sweep::add_pulls(const kernels::ResponseBlock& block, int orders) {
  for (int order = 0; order < orders; ++order) {
    for (std::size_t equation = 0; equation < equations_; ++equation) {
      loops().covary_with_offset(block, equation, order, covariances_);
      loops().add_segment_sums(covariances_, columns_.data(), terms_, segments_.data(),
                               segments_.size(), &pulls_[pulls_at(order, equation, 0)],
                               padded_groups_);
    }
  }
  add_work(block.rows + 8 * segments_.size(), orders * equations_ * (terms_ + 2));
}

void Sweep::add_work(std::size_t rows, std::size_t per_row) {
  effort_.add(0.09 * static_cast<double>((rows + 24) * per_row));
}

std::size_t Sweep::products_at(std::size_t later, std::size_t earlier, std::size_t term) const {
  return ((later * (later + 1) / 2 + earlier) * terms_ + term) * (fitted_ + 1);
}

std::size_t Sweep::pulls_at(int order, std::size_t equation, std::size_t term) const {
  return ((order * equations_ + equation) * terms_ + term) * padded_groups_;
}

std::vector<const double*> Sweep::pulls(int order, std::size_t first_candidate,
                                        std::size_t candidates) const {
  std::vector<const double*> found;
  found.reserve(equations_ * (fitted_ + candidates) + 1);
  for (std::size_t equation = 0; equation < equations_; ++equation) {
    for (std::size_t term = 0; term < fitted_ + candidates; ++term) {
      found.push_back(
          &pulls_[pulls_at(order, equation, term < fitted_ ? term : term + first_candidate)]);
    }
  }
  return found;
}

double Sweep::information(std::size_t group) const {
  double sum = 0;
  for (std::size_t equation = 0; equation < equations_; ++equation) {
    sum += pulls_[pulls_at(0, equation, 0) + group];
  }
  return sum;
}

math::Matrix Sweep::hessian(std::size_t first_candidate, std::size_t candidates) const {
  const std::size_t width = fitted_ + candidates;
  math::Matrix matrix(equations_ * width);
  for (std::size_t later = 0; later < equations_; ++later) {
    for (std::size_t earlier = 0; earlier <= later; ++earlier) {
      for (std::size_t row = 0; row < width; ++row) {
        const std::size_t term = row < fitted_ ? row : row + first_candidate;
        const double* sums = &products_[products_at(later, earlier, term)];
        const std::size_t last = std::min(row, fitted_);
        for (std::size_t index = 0; index <= last; ++index) {
          const std::size_t column = index == last ? row : index;
          matrix.set_both(later * width + row, earlier * width + column, sums[index]);
          matrix.set_both(later * width + column, earlier * width + row, sums[index]);
        }
      }
    }
  }
  return matrix;
}

Expansion Sweep::expansion(std::size_t first_candidate, std::size_t candidates) const {
  Expansion result;
  result.value = value_;
  result.hessian = hessian(first_candidate, candidates);
  result.gradient.reserve(result.hessian.size());
  for (std::size_t equation = 0; equation < equations_; ++equation) {
    const double* own = &gradient_[equation * terms_];
    result.gradient.insert(result.gradient.end(), own, own + fitted_);
    own += fitted_ + first_candidate;
    result.gradient.insert(result.gradient.end(), own, own + candidates);
  }
  return result;
}

}  // namespace pgmkit::local::regression
