#include "learn/independence/design.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>

namespace pgmkit::learn::independence {

Design::Design(const basis::Basis& basis, const count::RowSet& rows, Worker worker)
    : terms_(basis.size()), weights_(rows.size) {
  constexpr std::size_t kAtOnce = basis::Basis::kRowsAtOnce;
  for (std::size_t index = 0; index < rows.size; ++index) weights_[index] = rows.weight(index);
  for (Values& values : terms_) values.reserve(rows.size);
  Values block(size() * kAtOnce);
  for (std::size_t first = 0; first < rows.size; first += kAtOnce) {
    if (first % (64 * kAtOnce) == 0) worker.checkpoint();
    const std::size_t count = std::min(kAtOnce, rows.size - first);
    basis.expand(rows, first, count, block.data(), kAtOnce);
    for (std::size_t term = 0; term < size(); ++term) {
      const double* values = &block[term * kAtOnce];
      terms_[term].insert(terms_[term].end(), values, values + count);
    }
  }
}

Design::Values Design::means_of(const Values& values) const {
  Values means(stratum_weights_.size());
  for (std::size_t row = 0; row < values.size(); ++row) {
    means[stratum_of_[row]] += weights_[row] * values[row];
  }
  for (std::size_t stratum = 0; stratum < means.size(); ++stratum) {
    means[stratum] /= stratum_weights_[stratum];
  }
  return means;
}

void Design::centre(Values& values) const {
  if (stratum_of_.empty()) return;
  const Values means = means_of(values);
  for (std::size_t row = 0; row < values.size(); ++row) values[row] -= means[stratum_of_[row]];
}

void Design::set_strata(Strata strata) {
  stratum_of_ = std::move(strata.of_row);
  stratum_weights_.assign(strata.count, 0);
  for (std::size_t row = 0; row < weights_.size(); ++row) {
    stratum_weights_[stratum_of_[row]] += weights_[row];
  }
}

void Design::average_within(Strata strata) {
  set_strata(std::move(strata));
  for (Values& values : terms_) values = means_of(values);
  weights_.assign(stratum_weights_.size(), 1);
  stratum_of_.clear();
}

void Design::centre_within(Strata strata) {
  set_strata(std::move(strata));
  for (Values& values : terms_) centre(values);
}

basis::Term Design::add(Values values) {
  centre(values);
  terms_.push_back(std::move(values));
  return static_cast<basis::Term>(size() - 1);
}

double Design::spare_rows() const {
  const std::size_t strata = stratum_of_.empty() ? 1 : stratum_weights_.size();
  return std::accumulate(weights_.begin(), weights_.end(), 0.0) - static_cast<double>(strata);
}

basis::Moments Design::moments(const kernels::GaussianKernels& kernels, Worker worker) const {
  const auto fill = [&](std::size_t first, std::size_t count, double* values, double* weights) {
    for (std::size_t term = 0; term < size(); ++term) {
      std::copy_n(&terms_[term][first], count, values + term * basis::Basis::kRowsAtOnce);
    }
    std::copy_n(&weights_[first], count, weights);
  };
  return basis::Moments::of(size(), weights_.size(), fill, kernels, worker);
}

std::vector<Design::Values> Design::values_of(const std::vector<Residuals::Combination>& sums,
                                              const basis::Moments& moments, Worker worker) const {
  constexpr std::size_t kAtOnce = 256;  // these rows of all terms stay in the cache
  std::vector<Values> found(sums.size(), Values(weights_.size()));
  const double root = std::sqrt(moments.rows);
  for (std::size_t first = 0; first < weights_.size(); first += kAtOnce) {
    if (first % (32 * kAtOnce) == 0) worker.checkpoint();
    const std::size_t count = std::min(kAtOnce, weights_.size() - first);
    for (std::size_t index = 0; index < sums.size(); ++index) {
      double* __restrict to = &found[index][first];
      const auto& [terms, coefficients] = sums[index];
      // Four terms at a time, which saves most of the stores.
      for (std::size_t done = 0; done < terms.size(); done += 4) {
        const double* from[4];
        double factors[4] = {}, offset = 0;
        for (std::size_t k = 0; k < 4; ++k) {
          const basis::Term term = terms[std::min(done + k, terms.size() - 1)];
          from[k] = &terms_[term][first];
          if (done + k < terms.size())
            factors[k] = coefficients[done + k] * moments.scales[term] * root;
          offset += factors[k] * moments.means[term];
        }
        for (std::size_t row = 0; row < count; ++row) {
          to[row] += (factors[0] * from[0][row] + factors[1] * from[1][row]) +
                     (factors[2] * from[2][row] + factors[3] * from[3][row]) - offset;
        }
      }
    }
  }
  return found;
}

}  // namespace pgmkit::learn::independence
