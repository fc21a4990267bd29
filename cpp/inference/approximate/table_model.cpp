#include "inference/approximate/table_model.hpp"

#include <algorithm>
#include <utility>

#include "inference/approximate/branch_and_bound.hpp"
#include "inference/approximate/chains.hpp"
#include "inference/approximate/minimum_degree.hpp"
#include "inference/approximate/variational.hpp"
#include "inference/approximate/weighting.hpp"
#include "inference/exact/elimination_order.hpp"

namespace pgmkit::inference::approximate {
namespace {

// The bound on a mini-bucket's cells starts here, and grows while the draws are poor.
constexpr double kFirstBound = 256, kGrowth = 8, kMaxWork = 1e8;
constexpr std::size_t kTrialDraws = 256, kLastResortDraws = 20'000;

NodeSet find_order(const Component& component, Worker worker) {
  // 2^24 cells even if all are binary.
  constexpr std::size_t kMaxMiniBucketWidth = 24;
  model::FactorGraph shape{component.states, {}};
  shape.states.resize(component.core);
  std::vector<NodeSet> scopes;
  for (const LogTable& factor : component.factors) {
    shape.factors.push_back({scopes.emplace_back(factor.scope), {}});
  }
  try {
    return exact::elimination_order(shape, {}, false, worker);
  } catch (const exact::TooDense&) {
    return minimum_degree_order(component.core, scopes, kMaxMiniBucketWidth, worker);
  }
}

// Moves each variable to its best state, given the others, until none gains (Besag 1986).
void climb(const Component& component, const std::vector<Section>& neighbourhoods,
           Assignment& assignment, std::span<double> scratch) {
  for (bool has_gained = true; std::exchange(has_gained, false);) {
    for (std::size_t variable = 0; variable < component.core; ++variable) {
      const auto logs = scratch.first(component.states[variable]);
      neighbourhoods[variable].read(assignment, logs);
      const auto best = std::ranges::max_element(logs);
      if (*best <= logs[assignment[variable]] + 1e-9) continue;
      assignment[variable] = static_cast<std::uint32_t>(best - logs.begin());
      has_gained = true;
    }
  }
}

class TablePart final : public Part {
 public:
  TablePart(Component component, Method method, double max_bytes)
      : component_(std::move(component)), method_(method), max_bytes_(max_bytes) {}

  const NodeSet& variables() const override { return component_.variables; }

  Outcome prepare(bool thorough, Random& random, Worker worker) override {
    if (!thorough && !component_.has_zeros) return Outcome::sound;
    const NodeSet order = find_order(component_, worker);
    for (double bound = kFirstBound;; bound *= kGrowth) {
      auto next = plan(order, bound, kMaxWork);
      if (!next) break;
      mixture_ = std::move(next);
      mixture_->fill(false, recentred_, worker);
      if (mixture_->log_total() == kNever) return Outcome::impossible;
      find_witness(kTrialDraws, random, worker);
      if (mixture_->is_exact() || (thorough ? is_good(random, worker) : !witness_.empty())) break;
    }
    find_witness(kLastResortDraws, random, worker);
    return witness_.empty() ? Outcome::no_weight : Outcome::sound;
  }

  bool is_exact() const override { return mixture_ && mixture_->is_exact(); }

  void draw(std::size_t count, Random random, Draws& draws, Worker worker) const override {
    Assignment assignment(component_.states.size());
    std::vector<double> scratch(component_.max_states());
    draws.log_weights.resize(count);
    draws.values.resize(count * assignment.size());
    for (std::size_t index = 0; index < count; ++index) {
      if (index % 128 == 127) worker.checkpoint();
      draws.log_weights[index] = mixture_->draw(random, assignment, scratch);
      if (draws.log_weights[index] == kNever) continue;
      mixture_->draw_barren(random, assignment);
      for (std::size_t variable = 0; variable < assignment.size(); ++variable) {
        draws.values[variable * count + index] = component_.codes[variable][assignment[variable]];
      }
    }
  }

  Finding estimate(std::span<const Slot> slots, std::size_t samples, Random& random,
                   Worker worker) override {
    const bool is_sampled = method_ != Method::loopy && method_ != Method::mean_field;
    if (const Outcome outcome = prepare(is_sampled, random, worker); outcome != Outcome::sound) {
      return {outcome};
    }
    if (method_ == Method::loopy) return propagate_beliefs(component_, slots, worker);
    if (method_ == Method::mean_field) {
      const Assignment start = component_.has_zeros ? search(0, random, worker) : Assignment{};
      return fit_mean_field(component_, start, slots, worker);
    }
    if (method_ == Method::likelihood_weighting) {
      if (slots.empty() && mixture_->is_exact()) return {Outcome::sound, mixture_->log_total()};
      return weigh(*this, slots, samples, random, worker);
    }
    const Update update = method_ == Method::gibbs ? Update::gibbs : Update::metropolis;
    return run_chains(component_, *mixture_, witness_, update, slots, samples, random, worker);
  }

  std::vector<double> mode(Random& random, Worker worker) override {
    const std::optional<Assignment> proved =
        prove_mode(component_, find_order(component_, worker), kMaxWork / 4, max_bytes_, worker);
    has_proved_mode_ = proved.has_value();
    const Assignment best = proved ? *proved : search(kMaxWork / 4, random, worker);
    std::vector<double> values;
    for (std::size_t variable = 0; variable < best.size(); ++variable) {
      values.push_back(component_.codes[variable][best[variable]]);
    }
    return values;
  }

  bool has_proved_mode() const override { return has_proved_mode_; }

 private:
  // Null if it would take too much.
  std::unique_ptr<DefensiveMixture> plan(const NodeSet& order, double bound,
                                         double max_work) const {
    auto mixture = std::make_unique<DefensiveMixture>(component_, order, bound);
    const bool fits = mixture->bytes() <= max_bytes_ && mixture->work() <= max_work;
    return fits || bound == kFirstBound ? std::move(mixture) : nullptr;
  }

  void find_witness(std::size_t tries, Random& random, Worker worker) {
    Assignment assignment(component_.states.size());
    std::vector<double> scratch(component_.max_states());
    for (std::size_t attempt = 0; attempt < tries && witness_.empty(); ++attempt) {
      worker.checkpoint();
      if (mixture_->draw(random, assignment, scratch) > kNever) witness_ = assignment;
    }
  }

  // Even weights are not proof, as the draws may all have missed a region that matters. So a next
  // step that is cheap is taken anyway.
  bool is_good(Random& random, Worker worker) const {
    constexpr double kCheapWork = 3e6;  // a few milliseconds, not worth saving
    return mixture_->work() > kCheapWork &&
           pilot(*this, kTrialDraws, random, worker).evenness() > 0.25;
  }

  // The best assignment that climbing finds, from the witness and from draws aimed at the mode.
  Assignment search(double max_work, Random& random, Worker worker) {
    const NodeSet order = find_order(component_, worker);
    std::unique_ptr<DefensiveMixture> aim;
    for (double bound = kFirstBound; !aim || !aim->is_exact(); bound *= kGrowth) {
      auto next = plan(order, bound, max_work);
      if (!next) break;
      aim = std::move(next);
    }
    aim->fill(true, recentred_, worker);

    const std::vector<Section> neighbourhoods = component_.neighbourhoods();
    std::vector<double> scratch(component_.max_states());
    Assignment best, trial(component_.states.size());
    double best_log = kNever;
    const auto consider = [&](Assignment start) {
      climb(component_, neighbourhoods, start, scratch);
      if (const double log = component_.log_product(start); log > best_log) {
        best_log = log;
        best = std::move(start);
      }
    };
    std::ranges::for_each(aim->greedy_choices(), consider);
    if (!witness_.empty()) consider(witness_);
    for (std::size_t attempt = 0; attempt < kTrialDraws && !aim->is_exact(); ++attempt) {
      worker.checkpoint();
      if (aim->draw(random, trial, scratch) > kNever) consider(trial);
    }
    return best;
  }

  const Component component_;
  const Method method_;
  const double max_bytes_;
  std::optional<Component> recentred_;  // once a proposal is not exact
  std::unique_ptr<DefensiveMixture> mixture_;
  Assignment witness_;  // has weight, unless it is empty
  bool has_proved_mode_ = false;
};

}  // namespace

Split TableModel::split(const Question& question, const Interest& interest, Worker worker) const {
  Reduction reduction = reduce(graph_, question, interest, worker);
  Split result{std::move(reduction.known), reduction.log_constant, {}};
  for (Component& component : reduction.components) {
    result.parts.push_back(std::make_unique<TablePart>(std::move(component), method_, max_bytes_));
  }
  return result;
}

}  // namespace pgmkit::inference::approximate
