#include "learn/markov/pseudo_likelihood.hpp"

#include <algorithm>

namespace pgmkit::learn::markov {
namespace {

constexpr std::size_t kTaskBlocks = 16;

void read_terms(const PanelDesign& design, const Groups& table, std::vector<float>& by_term) {
  by_term.resize(design.terms.size());
  std::ranges::transform(design.terms, by_term.begin(),
                         [&](const Term& term) { return table[term.cell]; });
}

}  // namespace

PseudoLikelihood::PseudoLikelihood(const Sample& sample, const Features& features, NodeSpan targets,
                                   const std::vector<bool>& may_be_intercept, double max_bytes,
                                   Worker worker)
    : sample_(sample),
      designs_(compile(sample, features, targets, max_bytes, worker)),
      tables_(designs_.size()),
      intercepts_(sample.slot_count()),
      scratch_(worker.thread_count()) {
  std::vector<std::size_t> term_counts(features.size());
  for (const PanelDesign& design : designs_) {
    for (const Term& term : design.terms) ++term_counts[term.feature];
  }
  const std::size_t blocks = sample.rows.block_count();
  const std::size_t parts = (blocks + kTaskBlocks - 1) / kTaskBlocks;
  for (std::size_t panel = 0; panel < designs_.size(); ++panel) {
    for (const Term& term : designs_[panel].terms) {
      if (term.is_everywhere && term_counts[term.feature] == 1 && may_be_intercept[term.feature]) {
        intercepts_[term.slot] = &term;
      }
    }
    for (std::size_t part = 0; part < parts; ++part) {
      tasks_.push_back({panel, blocks * part / parts, blocks * (part + 1) / parts, {}, {}, {}, {}});
    }
  }
}

void PseudoLikelihood::evaluate(std::span<const double> weights, const std::vector<bool>& wanted,
                                Worker worker) {
  sweep(weights, wanted, false, {}, worker);
}

void PseudoLikelihood::survey(std::span<const double> weights, std::span<float> probabilities,
                              Worker worker) {
  sweep(weights, std::vector(sample_.rows.variable_count(), true), true, probabilities, worker);
  couplings.clear();
  hessian_diagonal.assign(weights.size(), 0);
  Vector totals(sample_.slot_count());
  auto task = tasks_.begin();
  for (std::size_t panel = 0; panel < designs_.size(); ++panel) {
    const std::vector<Term>& terms = designs_[panel].terms;
    double* const own_totals = &totals[sample_.panels[panel].first_group * kernels::kGroupLanes];
    Vector variances(terms.size());
    for (; task != tasks_.end() && task->panel == panel; ++task) {
      std::ranges::transform(task->variances, variances, variances.begin(), std::plus());
      std::transform(task->slot_variances.begin(), task->slot_variances.end(), own_totals,
                     own_totals, std::plus());
    }
    for (std::size_t index = 0; index < terms.size(); ++index) {
      const Term& term = terms[index];
      const Term* const intercept = intercepts_[term.slot];
      double mean = 0;
      if (intercept != nullptr && !term.is_everywhere && totals[term.slot] > 0) {
        mean = std::min(variances[index] / totals[term.slot], 1.0);
        couplings.push_back({term.feature, intercept->feature, mean * term.sign * intercept->sign});
      }
      hessian_diagonal[term.feature] += variances[index] * (1 - mean);
    }
  }
}

void PseudoLikelihood::sweep(std::span<const double> weights, const std::vector<bool>& wanted,
                             bool surveys, std::span<float> probabilities, Worker worker) {
  std::vector<bool> is_due(designs_.size());
  std::size_t work = 0;
  for (std::size_t panel = 0; panel < designs_.size(); ++panel) {
    is_due[panel] = std::ranges::any_of(sample_.panels[panel].variables,
                                        [&](Node variable) { return wanted[variable]; });
    if (!is_due[panel]) continue;
    work += sample_.rows.block_count();
    Groups& table = tables_[panel];
    table.assign(designs_[panel].cells, 0);
    for (const Term& term : designs_[panel].terms) {
      table[term.cell] += term.sign * static_cast<float>(weights[term.feature]);
    }
  }
  worker.forking_if(work >= kTaskBlocks).for_each(tasks_.size(), [&](std::size_t item, Worker own) {
    Task& task = tasks_[item];
    if (is_due[task.panel]) run(task, surveys, probabilities, scratch_[own.index()]);
  });
  losses.assign(sample_.rows.variable_count(), 0);
  gradient.assign(weights.size(), 0);
  for (const Task& task : tasks_) {
    if (!is_due[task.panel]) continue;
    const NodeSet& variables = sample_.panels[task.panel].variables;
    for (std::size_t index = 0; index < variables.size(); ++index) {
      losses[variables[index]] += task.losses[index];
    }
    const std::vector<Term>& terms = designs_[task.panel].terms;
    for (std::size_t index = 0; index < terms.size(); ++index) {
      gradient[terms[index].feature] -= terms[index].sign * task.residuals[index];
    }
  }
}

void PseudoLikelihood::run(Task& task, bool surveys, std::span<float> probabilities,
                           Scratch& scratch) const {
  const Panel& panel = sample_.panels[task.panel];
  const PanelDesign& design = designs_[task.panel];
  const std::size_t lanes = panel.groups * kernels::kGroupLanes;
  task.losses.assign(panel.variables.size(), 0);
  scratch.values.assign(panel.groups * kernels::kTileSize, 0);
  scratch.residuals.assign(design.cells, 0);
  if (surveys) {
    scratch.variances.assign(design.cells, 0);
    task.slot_variances.assign(lanes, 0);
  }
  for (std::size_t block = task.first_block; block < task.end_block; ++block) {
    const Lists* const lists = lists_of(design, block, scratch);
    const auto scatter_values = [&](Groups& table) {
      for (std::size_t index = 0; const Layer& layer : design.layers) {
        sample_.loops.scatter(lists[index++].data(),
                              &scratch.values[layer.group * kernels::kTileSize],
                              &table[layer.first_cell]);
      }
    };
    scratch.tiles.assign(panel.groups * kernels::kTileSize, 0);
    for (std::size_t index = 0; const Layer& layer : design.layers) {
      sample_.loops.gather(lists[index++].data(), &tables_[task.panel][layer.first_cell],
                           &scratch.tiles[layer.group * kernels::kTileSize]);
    }
    const std::size_t first_row = block * kernels::kTileRows;
    const float* const weights = &sample_.weights[first_row];
    const std::uint8_t* const marks =
        &sample_.marks[first_row * sample_.groups + panel.first_group];
    float block_losses[kernels::kGroupLanes];
    if (panel.is_binary) {
      sample_.loops.respond(marks, sample_.groups, weights, scratch.tiles.data(),
                            scratch.values.data(), block_losses);
    } else {
      scratch.by_lane.resize(3 * scratch.tiles.size());
      sample_.loops.respond_many({panel.widths.data(), panel.widths.size(), panel.groups}, marks,
                                 sample_.groups, weights, scratch.tiles.data(),
                                 scratch.values.data(), block_losses, scratch.by_lane.data());
    }
    for (std::size_t index = 0; index < panel.variables.size(); ++index) {
      task.losses[index] += block_losses[index];
    }
    scatter_values(scratch.residuals);
    if (!surveys) continue;
    weigh_variances(task, block, probabilities, scratch);
    scatter_values(scratch.variances);
  }
  read_terms(design, scratch.residuals, task.residuals);
  if (surveys) read_terms(design, scratch.variances, task.variances);
}

const Lists* PseudoLikelihood::lists_of(const PanelDesign& design, std::size_t block,
                                        Scratch& scratch) const {
  if (!design.lists.empty()) return &design.lists[block * design.layers.size()];
  scratch.lists.clear();
  for (const Layer& layer : design.layers) {
    scratch.lists.push_back(list_strips(sample_.rows, layer, block, scratch.unfinished_lists));
  }
  return scratch.lists.data();
}

// From the probabilities in the tiles, into the scratch values.
void PseudoLikelihood::weigh_variances(Task& task, std::size_t block,
                                       std::span<float> probabilities, Scratch& scratch) const {
  const Panel& panel = sample_.panels[task.panel];
  const std::size_t first_row = block * kernels::kTileRows;
  const float* const weights = &sample_.weights[first_row];
  for (std::size_t group = 0; group < panel.groups; ++group) {
    float totals[kernels::kGroupLanes] = {};
    for (std::size_t row = 0; row < kernels::kTileRows; ++row) {
      const std::size_t cell = group * kernels::kTileSize + row * kernels::kGroupLanes;
      float chances[kernels::kGroupLanes], variances[kernels::kGroupLanes];
      std::copy_n(&scratch.tiles[cell], kernels::kGroupLanes, chances);
      for (std::size_t lane = 0; lane < kernels::kGroupLanes; ++lane) {
        totals[lane] += variances[lane] = weights[row] * chances[lane] * (1 - chances[lane]);
      }
      std::copy_n(variances, kernels::kGroupLanes, &scratch.values[cell]);
      if (probabilities.empty()) continue;
      const std::size_t place = (first_row + row) * sample_.groups + panel.first_group + group;
      std::copy_n(chances, kernels::kGroupLanes, &probabilities[place * kernels::kGroupLanes]);
    }
    for (std::size_t lane = 0; lane < kernels::kGroupLanes; ++lane) {
      task.slot_variances[group * kernels::kGroupLanes + lane] += totals[lane];
    }
  }
}

}  // namespace pgmkit::learn::markov
