// The likelihood-ratio test, on the regressions that the scores use.
#include <algorithm>
#include <optional>

#include "learn/independence/numeric_tests.hpp"
#include "local/regression/fitter.hpp"
#include "local/regression/memo.hpp"

namespace pgmkit::learn::independence {
namespace {

// Predictors that separate a response's states leave it a log-likelihood of zero, or just below.
constexpr double kLogLikelihoodIfDetermined = -1e-4;

class RegressionTest final : public Test {
 public:
  RegressionTest(const Sample& sample, Worker worker) {
    local::regression::Observations observations{{}, sample.rows, sample.weights, {}};
    for (const Variable& variable : sample.variables) {
      number_of_.push_back(static_cast<Node>(observations.variables.size()));
      if (variable.has_missing) continue;
      is_categorical_.push_back(variable.link == kernels::Link::logit);
      const auto [values, categories] = variable.column;
      observations.variables.push_back(
          {variable.link, categories, {values, values != nullptr ? sample.rows : 0}, {}});
    }
    fitter_.emplace(observations, local::regression::Criterion::likelihood,
                    *sample.kernels->regression, worker);
  }

  std::size_t node_count() const override { return number_of_.size(); }

  Answer ask(const Question& question, Worker worker) override {
    NodeSet given;
    for (const Node node : question.given) given.push_back(number_of_[node]);
    std::ranges::sort(given);
    const Node x = number_of_[question.x], y = number_of_[question.y];
    if (is_determined(x, given, worker) || is_determined(y, given, worker)) return {};
    const std::optional<Answer> one = with_response(x, y, given, worker);
    const std::optional<Answer> other = with_response(y, x, given, worker);
    if (!one || !other) return one.value_or(other.value_or(Answer{}));
    const auto weakness = [](const Answer& answer) { return std::pair(answer.log_p, -answer.df); };
    return std::ranges::max(*one, *other, {}, weakness);
  }

 private:
  struct Fit {
    bool converged;
    double log_likelihood;
    std::size_t coefficients;

    std::size_t bytes() const { return sizeof(Fit); }
  };

  // As a flag is by the measurement that it was cut from. Nothing could then improve its fit.
  bool is_determined(Node node, NodeSpan given, Worker worker) {
    if (!is_categorical_[node] ||
        fitter_->coefficient_count(node, given) > local::regression::kMaxCoefficients) {
      return false;
    }
    return fit(node, given, worker).log_likelihood > kLogLikelihoodIfDetermined;
  }

  // None if a regression cannot be fitted.
  std::optional<Answer> with_response(Node response, Node other, NodeSpan given, Worker worker) {
    const NodeSet all = toggled(given, other);
    if (fitter_->coefficient_count(response, all) > local::regression::kMaxCoefficients) return {};
    const Fit without = fit(response, given, worker), with = fit(response, all, worker);
    if (!without.converged || !with.converged) return {};
    return chi_square_answer(
        2 * (with.log_likelihood - without.log_likelihood),
        static_cast<double>(with.coefficients) - static_cast<double>(without.coefficients),
        fitter_->design()[response].total_weight);
  }

  Fit fit(Node response, NodeSpan predictors, Worker worker) {
    local::regression::Memo<Fit>::Key key(predictors.begin(), predictors.end());
    key.push_back(response);
    return *fits_.get(key, [&] {
      local::regression::Effort effort(worker);
      const local::regression::Mode mode = fitter_->fit(response, predictors, effort).mode;
      const std::size_t terms = fitter_->kept_terms(response, predictors, effort).size();
      return Fit{mode.converged, mode.score, terms * fitter_->design()[response].responses.size()};
    });
  }

  NodeSet number_of_;                 // among the columns without missing values
  std::vector<bool> is_categorical_;  // by those numbers
  std::optional<local::regression::Fitter> fitter_;
  local::regression::Memo<Fit> fits_;
};

}  // namespace

std::unique_ptr<Test> make_regression_test(const Sample& sample, Worker worker) {
  return std::make_unique<RegressionTest>(sample, worker);
}

}  // namespace pgmkit::learn::independence
