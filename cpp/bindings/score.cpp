// Local scores: where they come from, and their values.
#include "bindings/arrays.hpp"
#include "bindings/context.hpp"
#include "bindings/scorer_source.hpp"
#include "kernels/dispatch.hpp"
#include "learn/score/objective.hpp"
#include "learn/score/routing_scorer.hpp"
#include "learn/score/table_scorer.hpp"

namespace pgmkit::bindings {
namespace {

class TableSource final : public ScorerSource {
 public:
  TableSource(std::vector<py::array> codes, std::vector<std::uint32_t> states, std::size_t rows,
              OptionalArray<double> weights, learn::score::TableScore score,
              const std::string& kernels)
      : codes_(std::move(codes)),
        states_(std::move(states)),
        rows_(rows),
        weights_(std::move(weights)),
        score_(score),
        kernels_(kernels::kernels_named(kernels)) {}

  std::unique_ptr<learn::score::LocalScorer> make(learn::score::Use use,
                                                  Worker worker) const override {
    std::vector<count::Column> columns = view_columns(codes_, states_, rows_);
    const std::span<const double> weights = view(weights_, rows_);
    const py::gil_scoped_release no_gil;
    return learn::score::make_table_scorer(
        count::Table(std::move(columns), rows_, weights, kernels_, worker), score_, use, worker);
  }

  std::size_t search_bytes(std::size_t threads) const override {
    return learn::score::table_scorer_bytes(states_, rows_, weights_.has_value(), threads);
  }

 private:
  std::vector<py::array> codes_;
  std::vector<std::uint32_t> states_;
  std::size_t rows_;
  OptionalArray<double> weights_;
  learn::score::TableScore score_;
  const kernels::Kernels& kernels_;
};

class FunctionScorer final : public learn::score::LocalScorer {
 public:
  FunctionScorer(py::handle function, std::size_t node_count)
      : function_(function), node_count_(node_count) {}

  std::size_t node_count() const override { return node_count_; }
  learn::score::Work work_per_family() const override { return 20'000; }

  double score(Node child, NodeSpan parents, Worker worker) override {
    worker.checkpoint();
    const py::gil_scoped_acquire gil;
    return function_(child, py::tuple(py::cast(NodeSet(parents.begin(), parents.end()))))
        .cast<double>();
  }

  Outcome score_neighbours(const learn::score::NeighbourRequest& request, std::span<double> scores,
                           Worker worker) override {
    return score_one_by_one(request, scores, worker);
  }

 private:
  py::handle function_;
  std::size_t node_count_;
};

class FunctionSource final : public ScorerSource {
 public:
  FunctionSource(py::function function, std::size_t node_count)
      : function_(std::move(function)), node_count_(node_count) {}

  std::unique_ptr<learn::score::LocalScorer> make(learn::score::Use, Worker) const override {
    return std::make_unique<FunctionScorer>(function_, node_count_);
  }
  std::size_t search_bytes(std::size_t) const override { return 0; }

 private:
  py::function function_;
  std::size_t node_count_;
};

class RoutingSource final : public ScorerSource {
 public:
  // A source, or None for children without rows, and the nodes that it has.
  using Part = std::pair<py::object, NodeSet>;

  // A route lists a child's preferred part, and then any fallback.
  RoutingSource(std::vector<Part> parts, const std::vector<std::vector<std::size_t>>& routes)
      : parts_(std::move(parts)) {
    for (const std::vector<std::size_t>& route : routes) {
      routes_.push_back({route.at(0), route.size() > 1 ? std::optional(route[1]) : std::nullopt});
    }
  }

  std::unique_ptr<learn::score::LocalScorer> make(learn::score::Use use,
                                                  Worker worker) const override {
    std::vector<learn::score::ScorerPart> parts;
    for (const auto& [object, nodes] : parts_) {
      const auto* source = object.cast<const ScorerSource*>();
      parts.push_back({source != nullptr ? source->make(use, worker) : nullptr, nodes});
    }
    return learn::score::make_routing_scorer(std::move(parts), routes_, worker);
  }

  std::size_t search_bytes(std::size_t threads) const override {
    std::size_t bytes = 0;
    for (const Part& part : parts_) {
      const auto* source = part.first.cast<const ScorerSource*>();
      bytes += source != nullptr ? source->search_bytes(threads) : 0;
    }
    return bytes;
  }

 private:
  std::vector<Part> parts_;
  std::vector<learn::score::Route> routes_;
};

using FamilyList = std::vector<std::pair<Node, NodeSet>>;

std::vector<double> score_families(const ScorerSource& source, const FamilyList& families,
                                   learn::score::StructurePrior prior, const Context& context) {
  Run run = start_run(context);
  using learn::score::Use;
  const bool has_arcs = std::ranges::any_of(families, [](auto& f) { return !f.second.empty(); });
  const auto scorer = source.make(has_arcs ? Use::few_families : Use::no_parents, run.caller());
  const py::gil_scoped_release no_gil;
  const learn::score::Objective objective(*scorer, {}, std::move(prior), run.caller());
  std::vector<double> scores(families.size());
  run.caller().for_each(families.size(), [&](std::size_t index, Worker worker) {
    scores[index] = objective.score(families[index].first, families[index].second, worker);
  });
  return scores;
}

// Lets tests check the batched scores against single ones.
py::tuple score_neighbours(const ScorerSource& source, Node child, const NodeSet& parents,
                           double min_gain, std::size_t threads) {
  Run run(threads);
  const auto scorer = source.make(learn::score::Use::search, run.caller());
  std::vector<std::uint8_t> may_add(scorer->node_count(), true);
  for (const Node member : toggled(parents, child)) may_add[member] = false;
  std::vector<double> scores(may_add.size(), learn::score::kNoScore);
  const auto outcome =
      scorer->score_neighbours({child, parents, may_add, min_gain}, scores, run.caller());
  return py::make_tuple(outcome.score, scores);
}

}  // namespace

void bind_score(py::module_ module) {
  py::enum_<learn::score::TableScore::Kind>(module, "TableScoreKind")
      .value("likelihood", learn::score::TableScore::Kind::likelihood)
      .value("k2", learn::score::TableScore::Kind::k2)
      .value("bdeu", learn::score::TableScore::Kind::bdeu)
      .value("bds", learn::score::TableScore::Kind::bds)
      .value("qnml", learn::score::TableScore::Kind::qnml)
      .value("fnml", learn::score::TableScore::Kind::fnml)
      .value("mixture", learn::score::TableScore::Kind::mixture);
  py::class_<learn::score::TableScore>(module, "TableScore")
      .def(py::init<learn::score::TableScore::Kind, double, double>());
  py::class_<ScorerSource>(module, "ScorerSource");
  py::class_<TableSource, ScorerSource>(module, "TableSource")
      .def(py::init<std::vector<py::array>, std::vector<std::uint32_t>, std::size_t,
                    OptionalArray<double>, learn::score::TableScore, std::string>());
  py::class_<FunctionSource, ScorerSource>(module, "FunctionSource")
      .def(py::init<py::function, std::size_t>());
  py::class_<RoutingSource, ScorerSource>(module, "RoutingSource")
      .def(py::init<std::vector<RoutingSource::Part>, std::vector<std::vector<std::size_t>>>());
  py::class_<learn::score::StructurePrior>(module, "StructurePrior")
      .def(py::init<decltype(learn::score::StructurePrior::by_parent_count),
                    decltype(learn::score::StructurePrior::by_arc)>());
  module.def("score_families", &score_families);
  module.def("score_neighbours", &score_neighbours);
  module.def("supported_kernels", [] {
    std::vector<std::string> names;
    for (const kernels::Kernels* kernels : kernels::supported_kernels())
      names.push_back(kernels->name);
    return names;
  });
}

}  // namespace pgmkit::bindings
