#include "learn/independence/corrected_test.hpp"

#include <algorithm>
#include <cmath>
#include <utility>

namespace pgmkit::learn::independence {
namespace {

// A level of 0.1. It is lenient, as a needless correction costs only some power.
constexpr double kLinkedLogP = -2.3;
// Selection on w correlates x and y by about the product of their correlations with w, as those
// show in the selected rows; by twice that if only a fifth are kept. These leave a margin, as a
// factor and in standard errors.
constexpr double kMaxBiasFactor = 2.5, kMaxDeviations = 3.5;
// In standard errors. Such a bias would raise a level of 0.05 to 0.057, and one of 0.01 to 0.012.
constexpr double kNegligibleBias = 0.25;

// That of a normal pair whose likelihood-ratio test would give about this p-value.
double squared_correlation(const Answer& answer) {
  return answer.log_p < 0 ? -std::expm1(2 * answer.log_p / answer.rows) : 0;
}

class CorrectedTest final : public Test {
 public:
  CorrectedTest(std::unique_ptr<Test> by_deletion, Missingness missingness)
      : by_deletion_(std::move(by_deletion)), missingness_(std::move(missingness)) {}

  std::size_t node_count() const override { return by_deletion_->node_count(); }
  bool may_be_provisional() const override { return by_deletion_->may_be_provisional(); }

  Answer ask(const Question& question, Worker worker) override {
    return corrected(question, &Test::ask, worker);
  }

  Answer confirm(const Question& question, Worker worker) override {
    return corrected(question, &Test::confirm, worker);
  }

 private:
  Answer corrected(Question question, decltype(&Test::ask) stage, Worker worker) {
    question.min_log_p = -HUGE_VAL;
    const Answer answer = (*by_deletion_.*stage)(question, worker);
    if (!answer.is_testable()) return answer;
    // The correction has less power, so a dependence that is too strong to be a bias stands.
    const double bias = kMaxBiasFactor * largest_bias(question, worker);
    const double error = 1 / std::sqrt(answer.rows), explained = bias + kMaxDeviations * error;
    if (bias < kNegligibleBias * error || squared_correlation(answer) > explained * explained) {
      return answer;
    }
    worker.checkpoint();
    std::optional<Answer> found = missingness_.correct(question, answer.log_p);
    if (!found) return answer;
    found->is_provisional = answer.is_provisional;
    return *found;
  }

  // Selection on what is tied to only one of x and y leaves them independent.
  double largest_bias(const Question& question, Worker worker) {
    const auto from = [&](Node column) {
      const NodeSet& causes = missingness_.causes[column];
      const double to_x = tie(causes, question.x, question.y, question.given, worker);
      if (to_x == 0) return 0.0;
      return missingness_.distortions[column] * to_x *
             tie(causes, question.y, question.x, question.given, worker);
    };
    if (std::max(question.x, question.y) >= missingness_.causes.size()) return 0;
    double bias = from(question.x) + from(question.y);
    for (const Node column : question.given) bias += from(column);
    return bias;
  }

  // The correlation of one end with the causes, given the question's other columns.
  double tie(NodeSpan causes, Node end, Node other, NodeSpan given, Worker worker) {
    if (causes.empty()) return 0;
    if (std::ranges::find(causes, end) != causes.end()) return 1;
    NodeSet rest(given.begin(), given.end());
    rest.push_back(other);
    double squares = 0;
    for (const Node cause : causes) {
      if (std::ranges::find(rest, cause) != rest.end()) continue;
      const Answer answer = by_deletion_->ask({end, cause, rest}, worker);
      if (answer.log_p < kLinkedLogP) squares += squared_correlation(answer);
    }
    return std::sqrt(squares);
  }

  const std::unique_ptr<Test> by_deletion_;
  const Missingness missingness_;
};

}  // namespace

std::unique_ptr<Test> with_correction(std::unique_ptr<Test> by_deletion, Missingness missingness) {
  return std::make_unique<CorrectedTest>(std::move(by_deletion), std::move(missingness));
}

}  // namespace pgmkit::learn::independence
