#include "learn/independence/design.hpp"

#include <algorithm>
#include <cmath>

namespace pgmkit::learn::independence {

using kernels::kPanelWidth;
constexpr std::size_t kTileRows = basis::Basis::kRowsAtOnce;

Design::Design(Values weights, Strata strata, Storage& storage,
               const kernels::GaussianKernels& kernels, Worker worker)
    : weights_(std::move(weights)),
      strata_(std::move(strata)),
      storage_(storage),
      worker_(worker),
      roots_(weights_.size()),
      stratum_weights_(strata_.count) {
  sums_.loops = &kernels;
  for (std::size_t row = 0; row < weights_.size(); ++row) {
    roots_[row] = std::sqrt(weights_[row]);
    stratum_weights_[strata_.of_row[row]] += weights_[row];
  }
  for (const double weight : stratum_weights_) sums_.rows += weight;
}

// These rows of all panels stay in the cache.
template <class Visit>
void Design::for_each_tile(Visit visit) const {
  for (std::size_t first = 0; first < weights_.size(); first += kTileRows) {
    if (first % (32 * kTileRows) == 0) worker_.checkpoint();
    visit(first, std::min(kTileRows, weights_.size() - first));
  }
}

void Design::widen_sums(std::size_t panels) {
  const std::size_t size = panels * kPanelWidth;
  Values matrix(size * size);
  for (basis::Term term = 0; term < sums_.size; ++term) {
    std::copy_n(sums_.row(term), sums_.size, &matrix[term * size]);
  }
  sums_.matrix = std::move(matrix);
  sums_.size = sums_.stride = size;
  sums_.means.resize(size);
}

basis::Term Design::add_terms(std::size_t terms, const Fill& fill) {
  const kernels::GaussianKernels& kernels = *sums_.loops;
  const std::size_t old = panel_count(), added = (terms + kPanelWidth - 1) / kPanelWidth;
  widen_sums(old + added);
  storage_.resize(std::max(storage_.size(), old + added));
  for (std::size_t panel = old; panel < old + added; ++panel) {
    if (storage_[panel].size() < weights_.size()) {
      storage_[panel] = std::vector<PanelRow>(weights_.size());
    }
  }

  Values columns(added * kPanelWidth * kTileRows);
  std::vector<PanelRow> means(added * strata_.count);
  const auto rows_of = [&](std::size_t panel, std::size_t first, std::size_t count) {
    return kernels::StratifiedPanel{storage_[old + panel][first].values, count,
                                    &strata_.of_row[first], means[panel * strata_.count].values};
  };
  for_each_tile([&](std::size_t first, std::size_t count) {
    fill(first, count, columns.data());
    for (std::size_t panel = 0; panel < added; ++panel) {
      kernels.pack_and_sum(&columns[panel * kPanelWidth * kTileRows], kTileRows, &weights_[first],
                           rows_of(panel, first, count));
    }
  });
  for (std::size_t index = 0; index < means.size(); ++index) {
    for (double& sum : means[index].values) sum /= stratum_weights_[index % strata_.count];
  }
  for_each_tile([&](std::size_t first, std::size_t count) {
    for (std::size_t right = old; right < old + added; ++right) {
      kernels.centre_panel(&roots_[first], rows_of(right - old, first, count));
      for (std::size_t left = 0; left <= right; ++left) {
        kernels.multiply_panels(
            storage_[left][first].values, storage_[right][first].values, kPanelWidth, count,
            &sums_.matrix[(left * sums_.stride + right) * kPanelWidth], sums_.stride);
      }
    }
  });
  return static_cast<basis::Term>(old * kPanelWidth);
}

basis::Moments Design::moments() const { return basis::Moments::of_sums(sums_, worker_); }

std::vector<Design::Values> Design::values_of(const std::vector<Residuals::Combination>& sums,
                                              const basis::Moments& moments) const {
  // By panel of the sums, then by term.
  const std::size_t outputs = (sums.size() + kPanelWidth - 1) / kPanelWidth;
  std::vector<PanelRow> factors(outputs * sums_.size);
  const double root = std::sqrt(moments.rows);
  for (std::size_t index = 0; index < sums.size(); ++index) {
    const auto& [terms, coefficients] = sums[index];
    for (std::size_t k = 0; k < terms.size(); ++k) {
      factors[index / kPanelWidth * sums_.size + terms[k]].values[index % kPanelWidth] =
          coefficients[k] * moments.scales[terms[k]] * root;
    }
  }
  std::vector<Values> found(sums.size());
  for (Values& values : found) values.resize(weights_.size());
  for_each_tile([&](std::size_t first, std::size_t count) {
    double inverses[kTileRows];
    for (std::size_t row = 0; row < count; ++row) inverses[row] = 1 / roots_[first + row];
    for (std::size_t output = 0; output < outputs; ++output) {
      PanelRow totals[kTileRows] = {};
      for (std::size_t panel = 0; panel < panel_count(); ++panel) {
        sums_.loops->combine_panel(storage_[panel][first].values, count,
                                   factors[output * sums_.size + panel * kPanelWidth].values,
                                   totals[0].values);
      }
      const std::size_t end = std::min((output + 1) * kPanelWidth, sums.size());
      for (std::size_t index = output * kPanelWidth; index < end; ++index) {
        double* const to = &found[index][first];
        for (std::size_t row = 0; row < count; ++row) {
          to[row] = totals[row].values[index % kPanelWidth] * inverses[row];
        }
      }
    }
  });
  return found;
}

}  // namespace pgmkit::learn::independence
