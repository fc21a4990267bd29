// Exact answers for a region, by enumerating its assignments or by eliminating its variables.
#include <algorithm>
#include <numeric>

#include "inference/approximate/log_table.hpp"
#include "inference/exact/elimination.hpp"
#include "inference/exact/sampling.hpp"
#include "inference/markov/parts.hpp"

namespace pgmkit::inference::markov {
namespace {

using approximate::Draws;
using approximate::Finding;
using approximate::Outcome;
using approximate::Slot;

// It keeps a table only to draw from, so that a row's regions do not hold theirs all at once.
class EnumeratedPart final : public approximate::Part {
 public:
  explicit EnumeratedPart(Region region) : region_(std::move(region)), network_(region_.network) {}

  const NodeSet& variables() const override { return region_.variables; }
  bool is_exact() const override { return true; }

  Outcome prepare(bool thorough, Random&, Worker worker) override {
    if (!thorough && !network_.has_forbidding_feature()) return Outcome::sound;
    std::vector<double> cells = logs(worker);
    if (math::softmax(cells) == kNever) return Outcome::impossible;
    std::partial_sum(cells.begin(), cells.end(), cells.begin());
    if (thorough) running_totals_ = std::move(cells);
    return Outcome::sound;
  }

  void draw(std::size_t count, Random random, Draws& draws, Worker) const override {
    draws.log_weights.assign(count, 0.0);
    draws.values.resize(count * network_.size());
    for (std::size_t index = 0; index < count; ++index) {
      const double point = (1 - random.uniform()) * running_totals_.back();
      const auto cell = std::ranges::lower_bound(running_totals_, point) - running_totals_.begin();
      spell(static_cast<std::size_t>(cell), &draws.values[index], count);
    }
  }

  Finding estimate(std::span<const Slot> slots, std::size_t, Random&, Worker worker) override {
    std::vector<double> cells = logs(worker);
    const double log_total = math::softmax(cells);
    if (log_total == kNever) return {Outcome::impossible};
    for (const Slot& slot : slots) {
      if (slot.members.size() > 1) write_joint(slot, cells);
    }
    // Summing out the slowest variable leaves a table of the rest.
    std::size_t size = cells.size();
    for (Node variable = 0; variable < network_.size() && !slots.empty(); ++variable) {
      size /= network_.states[variable];
      for (const Slot& slot : slots) {
        if (slot.members.size() > 1 || slot.members[0].position != variable) continue;
        for (std::size_t state = 0; state < network_.states[variable]; ++state) {
          const double* const first = &cells[state * size];
          slot.values[slot.first_cell + state * slot.members[0].stride] =
              std::min(1.0, std::accumulate(first, first + size, 0.0));
        }
      }
      for (std::size_t state = 1; state < network_.states[variable]; ++state) {
        for (std::size_t cell = 0; cell < size; ++cell) cells[cell] += cells[state * size + cell];
      }
    }
    return {Outcome::sound, log_total};
  }

  std::vector<double> mode(Random&, Worker worker) override {
    const std::vector<double> cells = logs(worker);
    std::vector<double> codes(network_.size());
    spell(static_cast<std::size_t>(std::ranges::max_element(cells) - cells.begin()), codes.data(),
          1);
    return codes;
  }

 private:
  std::vector<double> logs(Worker worker) const {
    return network_.size() == 1 ? network_.biases
                                : log_table(network_, everything(network_), worker);
  }

  void spell(std::size_t cell, double* codes, std::size_t stride) const {
    for (Node variable = network_.size(); variable-- > 0; cell /= network_.states[variable]) {
      codes[variable * stride] = static_cast<double>(cell % network_.states[variable]);
    }
  }

  void write_joint(const Slot& slot, const std::vector<double>& cells) const {
    const NodeSet scope = everything(network_).scope;
    approximate::Assignment codes(network_.size());
    for (const double probability : cells) {
      std::size_t cell = slot.first_cell;
      for (const auto& [position, stride] : slot.members) cell += stride * codes[position];
      slot.values[cell] += probability;
      approximate::advance(codes, scope, network_.states);
    }
  }

  const Region region_;
  const MarkovNetwork& network_;
  std::vector<double> running_totals_;
};

class EliminatedPart final : public approximate::Part {
 public:
  EliminatedPart(Region region, Tables tables, double max_bytes)
      : region_(std::move(region)), tables_(std::move(tables)), max_bytes_(max_bytes) {}

  const NodeSet& variables() const override { return region_.variables; }
  bool is_exact() const override { return true; }

  Outcome prepare(bool, Random& random, Worker worker) override {
    if (!region_.network.has_forbidding_feature()) return Outcome::sound;
    return estimate({}, 0, random, worker).outcome;
  }

  void draw(std::size_t count, Random random, Draws& draws, Worker worker) const override {
    double log_total;
    Codes codes(states().size(), count);
    exact::sample_given(tables_.graph, blank(log_total), codes.columns, count, random.next(),
                        max_bytes_, worker);
    draws.log_weights.assign(count, 0.0);
    draws.values = read(codes, count);
  }

  Finding estimate(std::span<const Slot> slots, std::size_t, Random&, Worker worker) override {
    double log_total;
    exact::Question question = blank(log_total);
    std::vector<std::vector<double>> found;
    bool needs_pass = slots.empty();
    for (const Slot& slot : slots) {
      NodeSet targets;
      for (const auto& member : slot.members) targets.push_back(static_cast<Node>(member.position));
      found.emplace_back(static_cast<std::size_t>(cell_count(region_.network, targets)));
      if (targets.size() > 1) {
        exact::eliminate_for_joint(tables_.graph, blank(log_total), targets, found.back().data(),
                                   max_bytes_, worker);
        continue;
      }
      needs_pass = true;
      question.posteriors.resize(states().size());
      question.posteriors[targets[0]] = found.back().data();
    }
    if (needs_pass) exact::eliminate(tables_.graph, question, max_bytes_, worker);
    if (log_total == kNever) return {Outcome::impossible};
    for (std::size_t index = 0; index < slots.size(); ++index) write(slots[index], found[index]);
    return {Outcome::sound, log_total + tables_.log_scale};
  }

  std::vector<double> mode(Random&, Worker worker) override {
    double log_weight;
    exact::Question question = blank(log_weight);
    Codes codes(states().size(), 1);
    question.best = codes.columns;
    exact::eliminate(tables_.graph, question, max_bytes_, worker);
    return read(codes, 1);
  }

 private:
  // Room for columns of either width.
  struct Codes {
    Codes(std::size_t variables, std::size_t rows) : storage(variables * rows) {
      for (std::size_t first = 0; first < storage.size(); first += rows) {
        columns.push_back(&storage[first]);
      }
    }

    std::vector<std::uint16_t> storage;
    std::vector<void*> columns;
  };

  const States& states() const { return tables_.graph.states; }

  exact::Question blank(double& log_weight) const {
    exact::Question question;
    for (const std::uint32_t count : states()) question.columns.push_back({nullptr, count});
    question.log_weights = &log_weight;
    return question;
  }

  std::vector<double> read(const Codes& codes, std::size_t rows) const {
    const approximate::Table table{states(), codes.columns};
    std::vector<double> values(region_.variables.size() * rows);
    for (std::size_t at = 0; at < values.size(); ++at) values[at] = table.get(at / rows, at % rows);
    return values;
  }

  void write(const Slot& slot, const std::vector<double>& joint) const {
    for (std::size_t index = 0; index < joint.size(); ++index) {
      std::size_t cell = slot.first_cell, rest = index;
      for (auto member = slot.members.rbegin(); member != slot.members.rend(); ++member) {
        cell += member->stride * (rest % states()[member->position]);
        rest /= states()[member->position];
      }
      slot.values[cell] = joint[index];
    }
  }

  const Region region_;
  const Tables tables_;
  const double max_bytes_;
};

}  // namespace

PartPointer listed_part(Region region) {
  return std::make_unique<EnumeratedPart>(std::move(region));
}

PartPointer eliminated_part(Region region, Tables tables, double max_bytes) {
  return std::make_unique<EliminatedPart>(std::move(region), std::move(tables), max_bytes);
}

}  // namespace pgmkit::inference::markov
