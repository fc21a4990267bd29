#include "inference/approximate/proposal.hpp"

#include <algorithm>
#include <numeric>

namespace pgmkit::inference::approximate {
namespace {

double cells_of(NodeSpan scope, const States& states) {
  double cells = 1;
  for (const Node variable : scope) cells *= states[variable];
  return cells;
}

// Shifts that cancel in the product make the tables agree on the margin of their last axis.
void match_margins(std::vector<std::vector<double>>& tables, std::size_t width, double softness) {
  std::vector<double> margins(tables.size());
  for (std::size_t state = 0; state < width; ++state) {
    double mean = 0;
    for (std::size_t index = 0; index < tables.size(); ++index) {
      margins[index] = math::log_sum_exp(std::span(tables[index]).subspan(state), softness, width);
      mean += margins[index] / static_cast<double>(tables.size());
    }
    for (std::size_t index = 0; index < tables.size(); ++index) {
      const double shift = mean > kNever ? mean - margins[index] : kNever;
      for (std::size_t cell = state; cell < tables[index].size(); cell += width) {
        tables[index][cell] += shift;
      }
    }
  }
}

}  // namespace

Proposal::Proposal(const Component& component, const NodeSet& order, double max_cells,
                   bool is_centred)
    : component_(component), is_centred_(is_centred), turns_(order.size()) {
  for (std::size_t turn = 0; turn < order.size(); ++turn) turns_[order[turn]] = turn;
  std::vector<std::vector<const LogTable*>> waiting(order.size());
  const auto place = [&](const LogTable& table) {
    if (table.scope.empty()) return;
    const auto turn_of = [&](Node variable) { return turns_[variable]; };
    waiting[std::ranges::min(table.scope, {}, turn_of)].push_back(&table);
  };
  std::ranges::for_each(component.factors, place);

  double widest = 0;
  for (const Node variable : order) {
    Bucket& bucket = buckets_.emplace_back();
    bucket.variable = variable;
    bucket.tables = std::move(waiting[variable]);
    partition(bucket, max_cells);
    is_exact_ &= bucket.parts.size() == 1;
    double cells = 0;
    for (const MiniBucket& part : bucket.parts) {
      place(*part.message);
      cells += cells_of(part.message->scope, component.states);
    }
    bytes_ += cells * sizeof(double);
    work_ += cells *= component.states[variable];
    widest = std::max(widest, cells);
  }
  bytes_ += widest * (sizeof(double) + sizeof(std::uint32_t));
}

// Each table, from the largest, joins the mini-bucket that it enlarges least. When centred, those
// over the variable alone, which come last, join them all.
void Proposal::partition(Bucket& bucket, double max_cells) {
  std::vector<const LogTable*>& tables = bucket.tables;
  const States& states = component_.states;
  std::ranges::stable_sort(tables, std::greater(),
                           [&](const LogTable* table) { return cells_of(table->scope, states); });
  const auto open = [&] {
    return &bucket.parts.emplace_back(MiniBucket{{}, &messages_.emplace_back()});
  };
  for (const LogTable* table : tables) {
    if (is_centred_ && table->scope.size() == 1) {
      if (bucket.parts.empty()) open();
      for (MiniBucket& part : bucket.parts) part.inputs.push_back(table);
      continue;
    }
    MiniBucket* chosen = nullptr;
    double min_growth = std::numeric_limits<double>::infinity();
    for (MiniBucket& part : bucket.parts) {
      const NodeSet& scope = part.message->scope;
      double growth = 1;
      for (const Node variable : table->scope) {
        if (variable != bucket.variable && !contains(scope, variable)) growth *= states[variable];
      }
      const double cells = growth * cells_of(scope, states) * states[bucket.variable];
      if (growth < min_growth && (growth == 1 || cells <= max_cells)) {
        chosen = &part;
        min_growth = growth;
      }
    }
    if (chosen == nullptr) chosen = open();
    chosen->inputs.push_back(table);
    NodeSet& scope = chosen->message->scope;
    for (const Node variable : table->scope) {
      if (variable != bucket.variable && !contains(scope, variable)) scope.push_back(variable);
    }
  }
  if (tables.empty()) open();
}

// A table over the message's variables and then `variable`.
std::vector<double> Proposal::sum_inputs(const MiniBucket& part, Node variable) const {
  const States& states = component_.states;
  const NodeSet& scope = part.message->scope;
  const std::size_t width = states[variable];
  std::vector<double> sums(static_cast<std::size_t>(cells_of(scope, states)) * width);
  std::vector<std::uint32_t> cells, all_states;
  for (const LogTable* input : part.inputs) {
    cells.assign(1, 0);
    for (const Node other : scope) {
      all_states.resize(states[other]);
      std::iota(all_states.begin(), all_states.end(), 0);
      extend_cells(cells, all_states, stride_of(other, input->scope, states));
    }
    const std::size_t stride = stride_of(variable, input->scope, states);
    for (std::size_t row = 0; row < cells.size(); ++row) {
      for (std::size_t state = 0; state < width; ++state) {
        sums[row * width + state] += input->logs[cells[row] + state * stride];
      }
    }
  }
  return sums;
}

void Proposal::fill(bool maximise, Worker worker) {
  for (Bucket& bucket : buckets_) {
    for (const LogTable* table : bucket.tables) {
      bucket.section.add(*table, bucket.variable, component_.states);
    }
    const std::size_t width = component_.states[bucket.variable], count = bucket.parts.size();
    const double softness = maximise ? 0 : 1 / static_cast<double>(is_centred_ ? 1 : count);
    std::vector<std::vector<double>> sums;
    for (const MiniBucket& part : bucket.parts) {
      worker.checkpoint();
      sums.push_back(sum_inputs(part, bucket.variable));
    }
    if (count > 1 && !is_centred_) match_margins(sums, width, softness);
    for (std::size_t index = 0; index < count; ++index) {
      LogTable& message = *bucket.parts[index].message;
      message.logs.resize(sums[index].size() / width);
      for (std::size_t row = 0; row < message.logs.size(); ++row) {
        message.logs[row] = math::log_sum_exp({&sums[index][row * width], width}, softness);
      }
      if (message.scope.empty()) log_total_ += message.logs[0];
    }
  }
  barren_ = component_.barren;
  for (LogTable& table : barren_) {
    for (double& log : table.logs) log = std::exp(log);
  }
}

template <class Choose>
double Proposal::descend(Assignment& assignment, std::span<double> scratch, Choose choose) const {
  double log_chance = 0;
  for (auto bucket = buckets_.rbegin(); bucket != buckets_.rend(); ++bucket) {
    const auto chances = scratch.first(component_.states[bucket->variable]);
    bucket->section.read(assignment, chances);
    if (math::softmax(chances) == kNever) return kNever;
    std::uint32_t& state = assignment[bucket->variable];
    state = choose(chances, state);
    if (!is_exact_) log_chance += std::log(chances[state]);
  }
  return is_exact_ ? log_total_ : component_.log_product(assignment) - log_chance;
}

double Proposal::draw(Random& random, Assignment& assignment, std::span<double> scratch) const {
  return descend(assignment, scratch, [&](auto chances, std::uint32_t) {
    return math::pick(chances, random.uniform());
  });
}

double Proposal::choose_greedily(Assignment& assignment, std::span<double> scratch) const {
  return descend(assignment, scratch, [](auto chances, std::uint32_t) {
    return static_cast<std::uint32_t>(std::ranges::max_element(chances) - chances.begin());
  });
}

double Proposal::log_weight(Assignment& assignment, std::span<double> scratch) const {
  if (is_exact_) return log_total_;
  return descend(assignment, scratch, [](auto, std::uint32_t state) { return state; });
}

void Proposal::find_losses(Node variable, const Assignment& assignment,
                           std::span<double> losses) const {
  const Bucket& bucket = buckets_[turns_[variable]];
  double bound = 0;
  for (const MiniBucket& part : bucket.parts)
    bound += part.message->logs[part.message->cell(component_.states, assignment)];
  bucket.section.read(assignment, losses);
  for (double& loss : losses) loss = loss > kNever ? std::max(0.0, bound - loss) : -kNever;
}

void Proposal::draw_barren(Random& random, Assignment& assignment) const {
  const States& states = component_.states;
  for (const LogTable& table : barren_) {
    const Node variable = table.scope.back();
    assignment[variable] = 0;
    const double* const row = &table.logs[table.cell(states, assignment)];
    assignment[variable] = math::pick({row, states[variable]}, random.uniform());
  }
}

}  // namespace pgmkit::inference::approximate
