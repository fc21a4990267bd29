// Averages over structures.
#include "bindings/arrays.hpp"
#include "bindings/objective.hpp"
#include "learn/averaging/chains.hpp"
#include "learn/averaging/exact_posterior.hpp"

namespace pgmkit::learn::averaging {
namespace {

using namespace bindings;

// Parent sets below this probability are never drawn.
constexpr double kMinLikelihood = 1e-15;

py::tuple as_arrays(const Draws& draws) {
  return py::make_tuple(as_array(draws.choices), as_array(draws.sizes), as_array(draws.parents));
}

py::object sum_graphs(const ScorerSource& source, const Rules& rules, bool order_modular,
                      double max_work, const Context& context) {
  std::optional<ExactPosterior> sums;
  run_on_objective(source, rules, context,
                   [&](const learn::score::Objective& objective, const Report& report, Run& run) {
                     if (exact_work(objective, order_modular, run.caller()) > max_work) return;
                     sums = sum_exactly(objective, order_modular, kMinLikelihood, context.max_bytes,
                                        report, run.caller());
                   });
  if (!sums) return py::none();
  py::list likely;
  for (const std::vector<MaskedSet>& sets : sums->likely_sets) {
    std::vector<Mask> masks;
    std::vector<double> scores;
    for (const auto& [parents, score] : sets) {
      masks.push_back(parents);
      scores.push_back(score);
    }
    likely.append(py::make_tuple(as_array(masks), as_array(scores)));
  }
  return py::make_tuple(sums->log_total, as_array(sums->arcs), likely);
}

py::tuple draw_graphs(const std::vector<std::pair<Array<Mask>, Reals>>& likely, bool order_modular,
                      std::size_t count, std::uint64_t seed, const Context& context) {
  MaskedSets sets;
  for (const auto& [masks, scores] : likely) {
    std::vector<MaskedSet>& own = sets.emplace_back();
    for (py::ssize_t index = 0; index < masks.size(); ++index) {
      own.push_back({masks.at(index), scores.at(index)});
    }
  }
  return as_arrays(without_gil(context, [&](Worker worker) {
    return draw_exactly(sets, order_modular, count, seed, worker);
  }));
}

py::tuple sample_graphs(const ScorerSource& source, const Rules& rules,
                        const std::vector<std::pair<std::uint64_t, Graph>>& numbered_starts,
                        const ChainOptions& options, std::size_t cache_bytes,
                        const Context& context) {
  std::vector<ChainStart> starts;
  for (const auto& [number, graph] : numbered_starts) starts.push_back({number, graph});
  std::vector<Draws> draws(starts.size(), Draws(rules.required.size()));

  const auto job = [&](const learn::score::Objective& objective, const Report& report, Run& run) {
    run_chains(objective, starts, options, cache_bytes, context.max_bytes, report, run, draws);
  };
  const auto stopped =
      why_cut_short([&] { run_on_objective(source, rules, context, job); }).value_or("finished");
  py::list chains;
  for (const Draws& own : draws) chains.append(as_arrays(own));
  return py::make_tuple(chains, stopped);
}

void bind(py::module_ module) {
  py::class_<ChainOptions>(module, "ChainOptions")
      .def(py::init<bool, std::uint64_t, std::uint64_t, std::size_t, std::uint64_t, std::string,
                    double>());
  module.def("sum_graphs", &sum_graphs);
  module.def("draw_graphs", &draw_graphs);
  module.def("sample_graphs", &sample_graphs);
}

}  // namespace
}  // namespace pgmkit::learn::averaging

namespace pgmkit::bindings {

void bind_averaging(py::module_ module) { learn::averaging::bind(module); }

}  // namespace pgmkit::bindings
