// Tests of conditional independence, and the batches of them that methods ask for.
#include "bindings/arrays.hpp"
#include "bindings/basis_column.hpp"
#include "bindings/context.hpp"
#include "kernels/dispatch.hpp"
#include "learn/independence/corrected_test.hpp"
#include "learn/independence/data_test.hpp"
#include "learn/independence/distant_sets.hpp"
#include "learn/independence/neighbourhoods.hpp"
#include "learn/independence/separation.hpp"

namespace pgmkit::learn::independence {
namespace {

using namespace bindings;

// The rows of an array of nodes.
template <class Row>
std::span<const Row> rows_of(const Array<Node>& array) {
  return {reinterpret_cast<const Row*>(array.data()), array.nbytes() / sizeof(Row)};
}

class FunctionTest final : public Test {
 public:
  FunctionTest(py::function log_p, std::size_t nodes) : log_p_(std::move(log_p)), nodes_(nodes) {}

  std::size_t node_count() const override { return nodes_; }

  Answer ask(const Question& question, Worker worker) override {
    worker.checkpoint();
    const py::gil_scoped_acquire gil;
    const NodeSet given(question.given.begin(), question.given.end());
    return {0, 1, log_p_(question.x, question.y, given).cast<double>(), HUGE_VAL};
  }

 private:
  py::function log_p_;
  std::size_t nodes_;
};

// Every call must grant the threads that it was made with.
class Tester {
 public:
  // The link, the codes or values, the number of states, and the rows where it was set.
  using GivenColumn = std::tuple<kernels::Link, py::array, std::uint32_t, OptionalArray<bool>>;

  Tester(py::function log_p, std::size_t nodes)
      : test_(std::make_unique<FunctionTest>(std::move(log_p), nodes)) {}

  Tester(std::vector<GivenColumn> columns, std::size_t rows, OptionalArray<double> weights,
         TableStatistic for_tables, bool has_fisher_z,
         std::optional<std::vector<BasisColumn>> expanded, Groups groups, bool shares_work,
         const std::string& kernels, const Context& context)
      : columns_(std::move(columns)), weights_(std::move(weights)), groups_(std::move(groups)) {
    Sample sample{{}, rows, {}, &kernels::kernels_named(kernels)};
    sample.weights = view(weights_, rows);
    for (auto& [link, array, states, was_set] : columns_) {
      Variable variable{{}, link, view(was_set, rows).data()};
      if (link == kernels::Link::logit) {
        variable.column.categories = view_columns({array}, {states}, rows)[0];
      } else {
        array = Array<double>(array);
        variable.column.values = view_as<double>(array, rows).data();
      }
      sample.variables.push_back(variable);
    }
    TestChoice choice{for_tables, has_fisher_z, {}};
    if (expanded) choice.expansion = expansion_of(std::move(*expanded), rows);
    without_gil(context, [&](Worker worker) {
      test_ = make_data_test(std::move(sample), std::move(choice), shares_work, worker);
    });
  }

  // `correct(x, y, given, log p-value)` gives None, or the statistic, df, log p-value and rows.
  void correct_for(std::vector<NodeSet> causes, std::vector<double> distortions,
                   py::function correct) {
    if (distortions.size() != causes.size()) throw py::value_error("wrong number of distortions");
    correct_ = std::move(correct);
    const auto call = [this](const Question& question, double log_p) -> std::optional<Answer> {
      const py::gil_scoped_acquire gil;
      const NodeSet given(question.given.begin(), question.given.end());
      const py::object found = correct_(question.x, question.y, given, log_p);
      if (found.is_none()) return std::nullopt;
      const auto figures = found.cast<std::array<double, 4>>();
      return Answer{figures[0], figures[1], figures[2], figures[3]};
    };
    test_ = with_correction(std::move(test_), {std::move(causes), std::move(distortions), call});
  }

  std::uint64_t questions = 0;
  bool has_met_untestable = false;
  bool skips_power_rule = false;

  py::tuple ask(Node x, Node y, const NodeSet& given, const Context& context) {
    Answer answer;
    run_tests(1, context,
              [&](CiTester& tester, Worker worker) { answer = tester.ask({x, y, given}, worker); });
    return py::make_tuple(answer.statistic, answer.df, answer.log_p, answer.is_z);
  }

  Array<double> test_pairs(double alpha, const Context& context) {
    Array<double> log_p({nodes(), nodes()});
    double* out = log_p.mutable_data();
    run_tests(alpha, context, [&](CiTester& tester, Worker worker) {
      learn::independence::test_pairs(tester, out, worker);
    });
    return log_p;
  }

  // The possible parents, the skeleton, the marginal log p-values and the non-colliders.
  using GivenGraph = std::tuple<Array<bool>, OptionalArray<bool>, Array<double>, Array<Node>>;

  py::tuple separate(const GivenGraph& given, const Array<Node>& listed, std::size_t order,
                     double alpha, const Context& context) {
    const auto pairs = rows_of<Pair>(listed);
    const Conditioning conditioning(graph_of(given));
    Array<double> log_p(pairs.size());
    Array<Node> sets({pairs.size(), order});
    Array<bool> is_open(pairs.size());
    run_tests(alpha, context, [&](CiTester& tester, Worker worker) {
      learn::independence::separate(tester, conditioning, pairs, order, log_p.mutable_data(),
                                    sets.mutable_data(), is_open.mutable_data(), worker);
    });
    return py::make_tuple(log_p, sets, is_open);
  }

  py::tuple find_substitutes(const GivenGraph& given, const Array<Node>& listed, std::size_t order,
                             const Array<Node>& ranks, const Context& context) {
    const auto pairs = rows_of<Pair>(listed);
    const Conditioning conditioning(graph_of(given));
    Array<Node> sets({pairs.size(), order});
    Array<bool> has_one(pairs.size());
    run_tests(1, context, [&](CiTester& tester, Worker worker) {
      learn::independence::find_substitutes(tester, conditioning, pairs, order,
                                            view(ranks, nodes()).data(), sets.mutable_data(),
                                            has_one.mutable_data(), worker);
    });
    return py::make_tuple(sets, has_one);
  }

  auto find_distant_sets(const GivenGraph& given, const Array<Node>& listed, std::size_t max_order,
                         double alpha, const Context& context) {
    const Conditioning::Graph graph = graph_of(given);
    const auto pairs = rows_of<Pair>(listed);
    std::vector<std::optional<NodeSet>> found;
    run_tests(alpha, context, [&](CiTester& tester, Worker worker) {
      found = learn::independence::find_distant_sets(tester, graph, pairs, max_order, worker);
    });
    return found;
  }

  Array<double> vote(const GivenGraph& given, const Array<Node>& listed,
                     const Array<std::uint32_t>& max_orders, std::size_t max_sets,
                     const Array<Node>& known_sets, double alpha, const Context& context) {
    const auto triples = rows_of<Triple>(listed);
    const Conditioning conditioning(graph_of(given));
    const auto width = static_cast<std::size_t>(known_sets.shape(1));
    const VoteOptions vote_options{view(max_orders, triples.size()).data(), max_sets,
                                   view(known_sets, triples.size() * width).data(), width};
    Array<double> votes({triples.size(), sizeof(Votes) / sizeof(double)});
    run_tests(alpha, context, [&](CiTester& tester, Worker worker) {
      learn::independence::vote(tester, conditioning, triples, vote_options,
                                reinterpret_cast<Votes*>(votes.mutable_data()), worker);
    });
    return votes;
  }

  // Parents and children if there is a `max_order`, and otherwise Markov blankets.
  std::vector<NodeSet> neighbourhoods(const NodeSet& targets, std::optional<std::size_t> max_order,
                                      double alpha, const Context& context) {
    std::vector<NodeSet> found;
    run_tests(alpha, context, [&](CiTester& tester, Worker worker) {
      found = max_order ? parents_and_children(tester, targets, *max_order, worker)
                        : markov_blankets(tester, targets, worker);
    });
    return found;
  }

 private:
  std::size_t nodes() const { return test_->node_count(); }

  Expansion expansion_of(std::vector<BasisColumn> expanded, std::size_t rows) {
    if (expanded.size() != columns_.size()) throw py::value_error("need the terms of each column");
    Expansion expansion;
    for (BasisColumn& given : expanded) {
      if (static_cast<std::size_t>(given.data.size()) != rows) throw py::value_error("wrong size");
      expanded_arrays_.push_back(given.data);
      expansion.columns.push_back(std::move(given.column));
    }
    expansion.groups = levels_of(groups_, rows);
    return expansion;
  }

  Conditioning::Graph graph_of(const GivenGraph& given) const {
    const auto& [may_be_parent, skeleton, log_p, non_colliders] = given;
    const std::size_t size = nodes() * nodes();
    return {nodes(), view(may_be_parent, size).data(), view(skeleton, size).data(),
            view(log_p, size).data(), rows_of<Triple>(non_colliders)};
  }

  void run_tests(double alpha, const Context& context,
                 const std::function<void(CiTester&, Worker)>& job) {
    CiTester tester(*test_, alpha, skips_power_rule, context.threads);
    without_gil(
        context, [&](Worker worker) { job(tester, worker); },
        [&] { return Progress{std::nullopt, tester.share_done()}; });
    questions += tester.questions();
    has_met_untestable |= tester.has_met_untestable();
  }

  std::vector<GivenColumn> columns_;
  OptionalArray<double> weights_;
  Groups groups_;
  std::vector<py::array> expanded_arrays_;
  py::function correct_;
  std::unique_ptr<Test> test_;
};

void bind(py::module_ module) {
  using namespace py::literals;
  py::enum_<TableStatistic>(module, "TableStatistic")
      .value("g2", TableStatistic::g2)
      .value("g2_adjusted", TableStatistic::g2_adjusted)
      .value("g2_calibrated", TableStatistic::g2_calibrated)
      .value("chi2", TableStatistic::chi2)
      .value("chi2_adjusted", TableStatistic::chi2_adjusted);
  py::class_<Tester>(module, "Tester")
      .def(py::init<py::function, std::size_t>())
      .def(py::init<std::vector<Tester::GivenColumn>, std::size_t, OptionalArray<double>,
                    TableStatistic, bool, std::optional<std::vector<BasisColumn>>, Groups, bool,
                    std::string, const Context&>(),
           py::kw_only(), "columns"_a, "rows"_a, "weights"_a, "for_tables"_a, "has_fisher_z"_a,
           "expanded"_a, "groups"_a, "shares_work"_a, "kernels"_a, "context"_a)
      .def_readwrite("questions", &Tester::questions)
      .def_readonly("has_met_untestable", &Tester::has_met_untestable)
      .def_readwrite("skips_power_rule", &Tester::skips_power_rule)
      .def("correct_for", &Tester::correct_for)
      .def("ask", &Tester::ask)
      .def("test_pairs", &Tester::test_pairs)
      .def("separate", &Tester::separate)
      .def("find_substitutes", &Tester::find_substitutes)
      .def("find_distant_sets", &Tester::find_distant_sets)
      .def("vote", &Tester::vote)
      .def("neighbourhoods", &Tester::neighbourhoods);
}

}  // namespace
}  // namespace pgmkit::learn::independence

namespace pgmkit::bindings {

void bind_independence(py::module_ module) { learn::independence::bind(module); }

}  // namespace pgmkit::bindings
