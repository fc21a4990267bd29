// Fisher's z, from one matrix of correlations and a Cholesky factor that is kept between tests.
#include <algorithm>
#include <cmath>
#include <optional>

#include "count/cross_products.hpp"
#include "learn/independence/numeric_tests.hpp"
#include "math/matrix.hpp"

namespace pgmkit::learn::independence {
namespace {

class CorrelationTest final : public Test {
 public:
  CorrelationTest(const Sample& sample, Worker worker)
      : term_of_(sample.variables.size()), factors_(worker.thread_count()) {
    std::vector<count::LinearTerm> terms;
    for (Node node = 0; node < term_of_.size(); ++node) {
      const Variable& variable = sample.variables[node];
      term_of_[node] = terms.size();
      if (variable.column.is_numeric() && !variable.has_missing) {
        terms.push_back({node, variable.column, 1});
      }
    }
    count::RowSet rows{sample.rows, nullptr, nullptr};
    std::vector<std::uint32_t> weighted;
    if (!sample.weights.empty()) {
      for (std::uint32_t row = 0; row < sample.rows; ++row) {
        if (sample.weights[row] > 0) weighted.push_back(row);
      }
      rows = {weighted.size(), weighted.data(), sample.weights.data()};
    }
    products_.emplace(terms, rows, *sample.kernels->gaussian, worker);
  }

  std::size_t node_count() const override { return term_of_.size(); }

  Answer ask(const Question& question, Worker worker) override {
    const auto [x_variance, y_variance, covariance] = residuals(question, factors_[worker.index()]);
    const double rows = products_->weight();
    const double spare_rows = rows - static_cast<double>(question.given.size()) - 3;
    if (std::min(x_variance, y_variance) <= math::kCollinearShare || spare_rows <= 0) {
      return {.rows = rows, .is_z = true};
    }
    // The log p-value is below -z² / 2, and |z| is above |r| in the same units.
    const double r_squared = covariance * covariance / (x_variance * y_variance);
    const double bound = -0.5 * spare_rows * r_squared;
    if (bound < question.min_log_p) return {0, 1, bound, rows, true};
    // atanh(r) is half the log of (1 + r)² / (1 - r²).
    const double root = 1 + std::sqrt(r_squared);
    const double ratio = root * root / std::max(1 - r_squared, math::kCollinearShare);
    const double z = std::copysign(std::sqrt(spare_rows) * std::log(ratio) / 2, covariance);
    return {z, 1, chi_square_answer(z * z, 1, rows).log_p, rows, true};
  }

 private:
  struct Row {
    std::size_t term;
    std::vector<double> entries;  // before the diagonal
    double variance, inverse_diagonal;
  };

  struct alignas(128) Factor {
    std::vector<Row> rows;
    std::size_t valid_rows = 0;
  };

  // What is left of two columns once others are given.
  struct Residuals {
    double x_variance, y_variance, covariance;
  };

  Residuals residuals(const Question& question, Factor& factor) const {
    const NodeSpan given = question.given;
    if (given.size() > 2) return by_factor(question, factor);
    // Most of PC's tests are these, and plain elimination needs no square roots.
    const auto between = [&](Node a, Node b) { return products_->row(term_of_[a])[term_of_[b]]; };
    const Node x = question.x, y = question.y;
    Residuals left{between(x, x), between(y, y), between(x, y)};
    const auto eliminate = [&](double with_x, double with_y, double inverse_variance) {
      left.x_variance -= with_x * with_x * inverse_variance;
      left.y_variance -= with_y * with_y * inverse_variance;
      left.covariance -= with_x * with_y * inverse_variance;
    };
    if (given.empty()) return left;
    const double first_x = between(x, given[0]), first_y = between(y, given[0]);
    eliminate(first_x, first_y, 1);
    if (given.size() == 1) return left;
    const double overlap = between(given[0], given[1]), variance = 1 - overlap * overlap;
    if (variance > math::kCollinearShare) {
      eliminate(between(x, given[1]) - overlap * first_x, between(y, given[1]) - overlap * first_y,
                1 / variance);
    }
    return left;
  }

  Residuals by_factor(const Question& question, Factor& factor) const {
    const std::size_t order = question.given.size();
    for (std::size_t index = 0; index < order; ++index) {
      place(factor, index, question.given[index]);
    }
    const double x_variance = place(factor, order, question.x).variance;
    const Row& y = place(factor, order + 1, question.y);
    const double shared = y.entries[order];
    return {x_variance, y.variance + shared * shared,
            shared * std::sqrt(std::max(x_variance, 0.0))};
  }

  // Makes the node the factor's row `index`. A determined row explains nothing of later ones.
  const Row& place(Factor& factor, std::size_t index, Node node) const {
    if (factor.rows.size() <= index) factor.rows.resize(index + 1);
    Row& row = factor.rows[index];
    if (index < factor.valid_rows && row.term == term_of_[node]) return row;
    factor.valid_rows = index + 1;
    row.term = term_of_[node];
    row.entries.resize(index);
    row.variance = products_->is_constant(row.term) ? 0 : 1;
    for (std::size_t earlier = 0; earlier < index; ++earlier) {
      const Row& other = factor.rows[earlier];
      double entry = products_->row(other.term)[row.term];
      for (std::size_t k = 0; k < earlier; ++k) entry -= other.entries[k] * row.entries[k];
      row.entries[earlier] = entry *= other.inverse_diagonal;
      row.variance -= entry * entry;
    }
    row.inverse_diagonal = row.variance > math::kCollinearShare ? 1 / std::sqrt(row.variance) : 0;
    return row;
  }

  std::vector<std::size_t> term_of_;
  std::optional<count::CrossProducts> products_;
  std::vector<Factor> factors_;
};

}  // namespace

std::unique_ptr<Test> make_correlation_test(const Sample& sample, Worker worker) {
  return std::make_unique<CorrelationTest>(sample, worker);
}

}  // namespace pgmkit::learn::independence
