#include "learn/score/basis/summary.hpp"

#include <algorithm>
#include <map>
#include <numeric>

#include "learn/score/basis/pilot.hpp"
#include "learn/score/basis/scales.hpp"

namespace pgmkit::learn::score::basis {
namespace {

// Enough to show an interaction or a change in spread that explains half a percent.
constexpr std::size_t kMaxSampledRows = 2048;

// Interactions may double the terms, or raise them to this many products of two values in all,
// which take a twentieth of a second.
std::size_t max_terms(std::size_t column_terms, std::size_t rows) {
  const auto affordable = static_cast<std::size_t>(std::sqrt(2e9 / static_cast<double>(rows)));
  return std::max(2 * column_terms, std::min<std::size_t>(affordable, 1000));
}

// The strongest first, as far as there is room.
void add_interactions(const std::vector<Findings>& findings, std::size_t room, Summary& summary) {
  std::vector<std::pair<Node, Findings::Pair>> ranked;
  for (Node child = 0; child < findings.size(); ++child) {
    for (const Findings::Pair& pair : findings[child].pairs) ranked.emplace_back(child, pair);
  }
  std::ranges::stable_sort(ranked, std::greater(), [](const auto& one) { return one.second.gain; });
  std::map<std::pair<Node, Node>, Interaction> added;
  for (const auto& [child, pair] : ranked) {
    auto known = added.find({pair.first, pair.second});
    if (known == added.end()) {
      if (summary.basis.size() >= room) continue;
      const Interaction interaction = summary.basis.add_interaction(pair.first, pair.second);
      known = added.emplace(std::pair(pair.first, pair.second), interaction).first;
    }
    summary.extras[child].interactions.push_back(known->second);
  }
}

}  // namespace

Summary::Summary(const Problem& problem, Worker worker)
    : basis(problem.columns),
      within_label(basis.columns.size()),
      is_group_level(basis.columns.size()),
      extras(basis.columns.size()) {
  std::vector<std::uint32_t> listed;
  for (std::uint32_t row = 0; problem.weights != nullptr && row < problem.rows; ++row) {
    if (problem.weights[row] > 0) listed.push_back(row);
  }
  const count::RowSet rows = problem.weights == nullptr
                                 ? count::RowSet{problem.rows, nullptr, nullptr}
                                 : count::RowSet{listed.size(), listed.data(), problem.weights};
  const std::vector<std::uint32_t> chosen = sample_of(rows, kMaxSampledRows);
  const count::RowSet few{chosen.size(), chosen.data(), problem.weights};
  const kernels::GaussianKernels& kernels = *problem.kernels;

  double share_left = 1;
  const auto centre_within_groups = [&] {
    if (problem.groups.count == 0) return;
    const LevelMeans& means = basis.centre_within(problem.groups, rows, worker);
    between_groups = Moments::between(means, kernels, worker);
    const double total = std::accumulate(means.weights.begin(), means.weights.end(), 0.0);
    share_left = std::max(total - between_groups->rows + 1, 1.0) / total;
    between_penalty = Penalty::of(between_groups->rows, problem.penalty, problem.per_arc);
  };
  centre_within_groups();
  sampled = SampledRows(basis, few, Moments::of(basis, few, share_left, kernels, worker), worker);

  std::vector<Findings> findings(basis.columns.size());
  const Penalty on_few = Penalty::of(sampled.moments().rows, problem.penalty, problem.per_arc);
  choose_scales(basis, sampled, on_few, worker);
  find_extras(basis, sampled, problem.children, on_few, kernels, findings, worker);
  const std::size_t column_terms = basis.size();
  add_interactions(findings, max_terms(column_terms, rows.size), *this);
  for (Node child = 0; child < extras.size(); ++child)
    extras[child].spread = findings[child].spread;

  const bool has_grown = basis.size() > column_terms;
  if (has_grown) centre_within_groups();
  moments = has_grown || few.size < rows.size
                ? Moments::of(basis, rows, share_left, kernels, worker)
                : sampled.moments();
  penalty = Penalty::of(moments.rows, problem.penalty, problem.per_arc);
  misfit = Misfit(basis, moments, penalty, problem.groups.count > 0, worker);
  if (basis.is_nearly_linear) proxy_costs = find_proxies(basis, moments, penalty, worker);
  if (std::ranges::all_of(extras, [](const Extras& own) { return own.spread.empty(); })) {
    sampled = {};
  } else if (has_grown) {
    sampled = SampledRows(basis, few, sampled.moments(), worker);
  }

  for (Node node = 0; between_groups && node < basis.columns.size(); ++node) {
    const Column& column = basis.columns[node];
    const auto scales = std::span(moments.scales).subspan(column.first, column.size());
    is_group_level[node] = std::ranges::all_of(scales, [](double scale) { return scale == 0; });
  }
  worker.for_each(basis.columns.size(), [&](std::size_t node, Worker member) {
    const Column& column = basis.columns[node];
    if (!column.has_many_states || is_group_level[node]) return;
    const Levels states{column.source.categories.states, column.source.categories};
    within_label[node] = moments.within(basis.means_by(states, rows, member), member);
  });
}

std::size_t Summary::bytes(const Problem& problem) {
  std::size_t column_terms = 0, matrices = problem.groups.count > 0 ? 3 : 2, levels = 0;
  for (const Column& column : problem.columns) {
    column_terms += column.size();
    matrices += column.has_many_states;
    if (column.has_many_states) levels += column.source.categories.states;
  }
  const std::size_t terms = max_terms(column_terms, std::max(problem.rows, kMaxSampledRows * 16));
  const std::size_t rows = 2 * std::min(problem.rows, kMaxSampledRows) + problem.groups.count;
  return (matrices * terms + rows + levels) * terms * sizeof(double);
}

}  // namespace pgmkit::learn::score::basis
