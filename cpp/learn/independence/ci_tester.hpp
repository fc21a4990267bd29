// One call's use of a test of conditional independence: its level, the power rule, its count of
// questions and its progress.
#pragma once

#include <atomic>
#include <chrono>
#include <cmath>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <vector>

#include "learn/independence/test.hpp"

namespace pgmkit::learn::independence {

class CiTester {
 public:
  // Without the power rule, it takes every answer as evidence, as textbooks do.
  CiTester(Test& test, double alpha, bool skips_power_rule, std::size_t threads)
      : test_(test),
        log_alpha_(std::log(alpha)),
        skips_power_rule_(skips_power_rule),
        counts_(threads) {}

  std::size_t node_count() const { return test_.node_count(); }

  Test& test() const { return test_; }

  // Whether a scan's evidence of dependence has to be asked for again.
  bool needs_confirming() const { return test_.may_be_provisional(); }

  Answer ask(const Question& question, Worker worker) {
    if (++counts_[worker.index()].questions % 16 == 0) worker.checkpoint();
    const Answer answer = test_.ask(question, worker);
    const bool is_final = question.is_scan || !answer.is_provisional || !is_dependent(answer.log_p);
    return is_final ? answer : test_.confirm(question, worker);
  }

  double log_alpha() const { return log_alpha_; }
  bool is_dependent(double log_p) const { return log_p <= log_alpha_; }

  // The log of the p-value; none if the test could not have shown a dependence, because the given
  // columns determine x or y, or split the rows too finely.
  std::optional<double> evidence(const Question& question, Worker worker) {
    const Answer answer = ask(question, worker);
    if (skips_power_rule_) return answer.log_p;
    if (!answer.is_testable()) has_met_untestable_ = true;
    const bool has_power = answer.is_testable() && answer.rows >= kMinRowsPerDf * answer.min_df;
    if (has_power || question.given.empty() || is_dependent(answer.log_p)) return answer.log_p;
    return std::nullopt;
  }

  // Worker::for_each, which also tracks the share that is done. Many batches end sooner than
  // threads could start and stop, so each begins on this one.
  void for_each(std::size_t count, Worker worker, const Worker::Task& task) {
    items_ = count;
    std::size_t first = 0;
    const auto until = std::chrono::steady_clock::now() + kTimeAlone;
    for (; first < count && std::chrono::steady_clock::now() < until; ++items_done_) {
      worker.checkpoint();
      task(first++, worker);
    }
    worker.for_each(count - first, [&](std::size_t item, Worker own) {
      task(first + item, own);
      ++items_done_;
    });
  }

  double share_done() const {
    return items_ == 0 ? 0 : static_cast<double>(items_done_) / static_cast<double>(items_);
  }

  bool has_met_untestable() const { return has_met_untestable_; }

  std::uint64_t questions() const {
    std::uint64_t total = 0;
    for (const Count& count : counts_) total += count.questions;
    return total;
  }

 private:
  static constexpr double kMinRowsPerDf = 5;  // the usual five rows for each cell
  static constexpr std::chrono::microseconds kTimeAlone{800};

  struct alignas(128) Count {
    std::uint64_t questions = 0;
  };

  Test& test_;
  const double log_alpha_;
  const bool skips_power_rule_;
  std::vector<Count> counts_;
  std::atomic<bool> has_met_untestable_ = false;
  std::size_t items_ = 0;
  std::atomic<std::size_t> items_done_ = 0;
};

}  // namespace pgmkit::learn::independence
