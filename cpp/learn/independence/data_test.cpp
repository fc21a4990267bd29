#include "learn/independence/data_test.hpp"

#include <algorithm>
#include <array>
#include <numeric>

#include "learn/independence/numeric_tests.hpp"
#include "learn/independence/screen.hpp"
#include "learn/independence/table_test.hpp"

namespace pgmkit::learn::independence {
namespace {

using Rows = std::vector<std::uint32_t>;

enum class Kind { table, correlation, regression };

// Of the level, where G² joins the basis test for the sake of dependence that only strata show.
constexpr double kShareOfBasis = 0.75;

Kind kind_of(const Variable& variable, const TestChoice& choice) {
  if (variable.link == kernels::Link::logit) return Kind::table;
  return choice.has_fisher_z ? Kind::correlation : Kind::regression;
}

bool has_any_missing(const count::MixedColumn& column, std::size_t rows) {
  if (column.is_numeric()) {
    return std::any_of(column.values, column.values + rows, [](double v) { return std::isnan(v); });
  }
  return column.categories.visit([&]<class Code>(const Code* codes) {
    Code largest = 0;
    for (std::size_t row = 0; row < rows; ++row) largest = std::max(largest, codes[row]);
    return largest >= column.categories.states;
  });
}

// These two run for every test, and have no branches, as missing values are unpredictable.
void mark_missing(const count::MixedColumn& column, std::span<std::uint8_t> marks,
                  std::uint8_t mark) {
  if (const double* const values = column.values; column.is_numeric()) {
    for (std::size_t row = 0; row < marks.size(); ++row)
      marks[row] |= std::isnan(values[row]) * mark;
    return;
  }
  column.categories.visit([=, states = column.categories.states](const auto* codes) {
    for (std::size_t row = 0; row < marks.size(); ++row)
      marks[row] |= (codes[row] >= states) * mark;
  });
}

Rows rows_of(std::span<const std::uint8_t> marks, std::uint8_t mark) {
  Rows rows(marks.size());
  std::size_t count = 0;
  for (std::uint32_t row = 0; row < marks.size(); ++row) {
    rows[count] = row;
    count += marks[row] == mark;
  }
  rows.resize(count);
  return rows;
}

// A copy of some columns in some rows.
class Extract {
 public:
  Extract(const Sample& whole, NodeSpan nodes, const Rows& rows)
      : sample{{}, rows.size(), {}, whole.kernels} {
    if (!whole.weights.empty()) sample.weights = {copy(whole.weights.data(), rows), rows.size()};
    for (const Node node : nodes) {
      count::MixedColumn column = whole.variables[node].column;
      if (column.is_numeric()) {
        column.values = copy(column.values, rows);
      } else {
        column.categories.visit([&](auto* codes) { column.categories.codes = copy(codes, rows); });
      }
      sample.variables.push_back({column, whole.variables[node].link});
    }
  }

  Sample sample;

 private:
  template <class Item>
  const Item* copy(const Item* items, const Rows& rows) {
    const std::shared_ptr<Item[]> chosen(new Item[rows.size()]);
    std::ranges::transform(rows, chosen.get(), [&](std::uint32_t row) { return items[row]; });
    copies_.emplace_back(chosen, chosen.get());
    return chosen.get();
  }

  std::vector<std::shared_ptr<void>> copies_;
};

class DataTest final : public Test {
 public:
  DataTest(Sample sample, TestChoice choice, bool shares_work, Worker worker)
      : sample_(std::move(sample)), for_tables_(choice.for_tables) {
    for (Variable& variable : sample_.variables) {
      worker.checkpoint();
      variable.has_missing = has_any_missing(variable.column, sample_.rows);
      kinds_.push_back(kind_of(variable, choice));
    }
    if (choice.expansion)
      basis_.emplace(sample_, std::move(*choice.expansion), shares_work, worker);
    if (!shares_work) return;
    const auto has = [&](Kind kind) { return std::ranges::count(kinds_, kind) > 0; };
    if (has(Kind::table)) tables_.emplace(sample_, choice.for_tables, true, worker);
    if (basis_) return;
    if (has(Kind::correlation)) correlations_ = make_correlation_test(sample_, worker);
    if (has(Kind::regression) || (tables_ && correlations_)) {
      regressions_ = make_regression_test(sample_, worker);
    }
  }

  std::size_t node_count() const override { return kinds_.size(); }

  Answer ask(const Question& question, Worker worker) override {
    return answer(question, &BasisTest::ask, worker);
  }

  bool may_be_provisional() const override { return basis_.has_value(); }

  Answer confirm(const Question& question, Worker worker) override {
    return answer(question, &BasisTest::confirm, worker);
  }

  void prepare_screen(Worker worker) override {
    const auto is_plain = [](const Variable& variable) {
      return variable.link == kernels::Link::logit && !variable.has_missing &&
             variable.was_set == nullptr;
    };
    if (tables_ && !basis_ && std::ranges::all_of(sample_.variables, is_plain))
      screen_.emplace(sample_, worker);
  }

  std::vector<float> promise(Node target, NodeSpan given, Worker worker) override {
    return screen_ ? screen_->promise(target, given, worker) : std::vector<float>();
  }

 private:
  using Stage = decltype(&BasisTest::ask);

  Answer answer(const Question& question, Stage stage, Worker worker) {
    const Variable &x = sample_.variables[question.x], &y = sample_.variables[question.y];
    Kind kind = kinds_[question.x] == kinds_[question.y] ? kinds_[question.x] : Kind::regression;
    bool has_missing = x.has_missing || y.has_missing;
    for (const Node node : question.given) {
      if (kinds_[node] != kind) kind = Kind::regression;
      has_missing |= sample_.variables[node].has_missing;
    }
    const bool was_set = x.was_set != nullptr || y.was_set != nullptr;
    const auto classical = [&](double min_log_p) {
      Question own = question;
      own.min_log_p = min_log_p;
      Test* shared = kind == Kind::regression ? regressions_.get() : correlations_.get();
      if (kind == Kind::table) shared = tables_ ? &*tables_ : nullptr;
      const bool can_share =
          shared != nullptr && !was_set &&
          (!has_missing || (kind == Kind::table && tables_->counts_bits(question, worker)));
      return can_share ? shared->ask(own, worker) : ask_by_regime(question, kind, worker);
    };
    if (!basis_) return classical(question.min_log_p);
    const auto by_basis = [&] {
      if (question.is_scan && !was_set) {
        if (const std::optional<Answer> clear = basis_->screen(question, worker)) return *clear;
      }
      if (was_set || has_missing) return ask_basis_by_regime(question, stage, worker);
      return (*basis_.*stage)(question, nullptr, worker);
    };
    if (kind != Kind::table || basis_->has_groups()) return by_basis();
    const auto is_ordinal = [&](Node node) { return basis_->is_ordinal(node); };
    const bool has_order = is_ordinal(question.x) || is_ordinal(question.y) ||
                           std::ranges::any_of(question.given, is_ordinal);
    if (!has_order) return classical(question.min_log_p);
    const Answer by_order = by_basis();
    if (question.is_scan && by_order.log_p < kScreenedLogP) return by_order;
    const Answer by_table = classical(-HUGE_VAL);  // a bound would not survive joining the two
    if (!by_table.is_testable() || !by_order.is_testable()) return by_table;
    Answer either = stronger_of(by_order, by_table, kShareOfBasis);
    either.log_p = std::min(either.log_p, 0.0);
    return either;
  }

  static NodeSet columns_of(const Question& question) {
    NodeSet nodes{question.x, question.y};
    nodes.insert(nodes.end(), question.given.begin(), question.given.end());
    return nodes;
  }

  // Its statistics have no one distribution, so the regimes are joined by Fisher's method.
  Answer ask_basis_by_regime(const Question& question, Stage stage, Worker worker) {
    std::vector<Answer> answers;
    for (const Rows& rows : rows_by_regime(columns_of(question))) {
      if (!rows.empty()) answers.push_back((*basis_.*stage)(question, &rows, worker));
    }
    std::erase_if(answers, [](const Answer& answer) { return !answer.is_testable(); });
    if (answers.size() < 2) return answers.empty() ? Answer{} : answers[0];
    double statistic = 0, rows = 0;
    for (const Answer& answer : answers) {
      statistic -= 2 * answer.log_p;
      rows += answer.rows;
    }
    Answer joined = chi_square_answer(statistic, 2 * static_cast<double>(answers.size()), rows);
    joined.is_provisional = std::ranges::any_of(answers, &Answer::is_provisional);
    return joined;
  }

  Answer ask_by_regime(const Question& question, Kind kind, Worker worker) const {
    worker.checkpoint();
    const NodeSet nodes = columns_of(question);
    std::vector<Answer> answers;
    for (const Rows& rows : rows_by_regime(nodes)) {
      if (rows.empty()) continue;
      answers.push_back(ask_alone(Extract(sample_, nodes, rows).sample, kind, worker));
    }
    if (answers.size() == 1) return answers[0];
    Answer sum;
    for (const Answer& answer : answers) {
      sum.statistic += answer.is_z ? answer.statistic * answer.statistic : answer.statistic;
      sum.df += answer.df;
      sum.rows += answer.rows;
    }
    sum = chi_square_answer(sum.statistic, sum.df, sum.rows);
    sum.has_variation = std::ranges::any_of(answers, &Answer::is_testable);
    return sum;
  }

  // The usable rows where neither of the first two nodes was set, only the first, only the second.
  std::array<Rows, 3> rows_by_regime(NodeSpan nodes) const {
    constexpr std::uint8_t kUnused = 3;
    std::vector<std::uint8_t> regimes(sample_.rows);
    for (std::size_t index = 0; index < nodes.size(); ++index) {
      const Variable& variable = sample_.variables[nodes[index]];
      if (index < 2 && variable.was_set != nullptr) {
        for (std::size_t row = 0; row < regimes.size(); ++row) {
          regimes[row] |= variable.was_set[row] << index;
        }
      }
      if (variable.has_missing) mark_missing(variable.column, regimes, kUnused);
    }
    for (std::size_t row = 0; row < sample_.weights.size(); ++row) {
      regimes[row] |= sample_.weights[row] > 0 ? 0 : kUnused;
    }
    std::array<Rows, 3> rows;
    for (std::uint8_t regime = 0; regime < rows.size(); ++regime) {
      if (std::ranges::find(regimes, regime) != regimes.end())
        rows[regime] = rows_of(regimes, regime);
    }
    return rows;
  }

  // Tests the first two columns given the rest.
  Answer ask_alone(const Sample& sample, Kind kind, Worker worker) const {
    NodeSet given(sample.variables.size() - 2);
    std::iota(given.begin(), given.end(), 2);
    const Question question{0, 1, given};
    if (kind == Kind::table) {
      return TableTest(sample, for_tables_, false, worker).ask(question, worker);
    }
    const auto make = kind == Kind::correlation ? make_correlation_test : make_regression_test;
    return make(sample, worker)->ask(question, worker);
  }

  Sample sample_;
  const TableStatistic for_tables_;
  std::vector<Kind> kinds_;
  std::optional<TableTest> tables_;
  std::optional<BasisTest> basis_;
  std::optional<Screen> screen_;
  std::unique_ptr<Test> correlations_, regressions_;
};

}  // namespace

std::unique_ptr<Test> make_data_test(Sample sample, TestChoice choice, bool shares_work,
                                     Worker worker) {
  return std::make_unique<DataTest>(std::move(sample), std::move(choice), shares_work, worker);
}

}  // namespace pgmkit::learn::independence
