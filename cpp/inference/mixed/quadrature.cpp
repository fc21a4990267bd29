#include "inference/mixed/quadrature.hpp"

#include <algorithm>
#include <stdexcept>

#include "inference/approximate/weighting.hpp"
#include "inference/mixed/panels.hpp"

namespace pgmkit::inference::mixed {
namespace {

class IntegratedPart final : public Part {
 public:
  IntegratedPart(ParticlePlan plan, std::size_t samples)
      : plan_(std::move(plan)),
        own_(*std::ranges::find_if(
            plan_.terms, [&](const Term& term) { return plan_.is_unknown_number(term.column()); })),
        samples_(samples) {}

  const NodeSet& variables() const override { return plan_.variables; }
  bool is_exact() const override { return true; }
  std::vector<double> mode(Random&, Worker) override { throw std::logic_error("not for modes"); }

  Outcome prepare(bool, Random&, Worker worker) override {
    integrate(worker);
    find_cells();
    if (rule_->outcome > Outcome::unconverged) return rule_->outcome;
    return std::ranges::max(log_cells_) > kNever ? rule_->outcome : Outcome::impossible;
  }

  Finding estimate(std::span<const Slot> slots, std::size_t, Random&, Worker worker) override {
    const bool is_own = plan_.terms.size() == 1 && !own_.range;
    const Finding own_finding{.methods = approximate::kOwnDistribution};
    if (is_own && std::ranges::all_of(slots, [&](const Slot& slot) { return ask_node(slot); })) {
      return own_finding;
    }
    integrate(worker);
    if (rule_->outcome > Outcome::unconverged) return {rule_->outcome};
    Finding found = approximate::weigh_all(weighted_points(), slots);
    found.add({.outcome = rule_->outcome, .methods = approximate::kQuadrature});
    for (const Slot& slot : slots) {
      if (is_own) ask_node(slot);
      if (!slot.distributions.empty() && found.outcome != Outcome::impossible) {
        write_histogram(slot.distributions[slot.members[0].stride], found.log_evidence);
      }
    }
    return is_own && found.outcome == Outcome::sound ? own_finding : found;
  }

  void draw(std::size_t count, Random random, Draws& draws, Worker) const override {
    const std::vector<std::size_t> picks = approximate::pick(log_cells_, count, random);
    Particles particles(plan_, count);
    Reals scores(count);
    for (std::size_t index = 0; index < count; ++index) {
      const auto [left, right] = cells_[picks[index]];
      // The density is taken to be linear in the cell, and so a mixture of two triangles.
      const double odds = std::exp(left->log_height() - right->log_height());
      const double share = std::sqrt(random.uniform());
      const bool rises = random.uniform() * (1 + odds) < 1;
      scores[index] = std::lerp(left->score, right->score, rises ? share : 1 - share);
      particles.assign(index, left->assignment);
    }
    particles.place_at_scores(own_, scores.data());
    for (std::size_t index = 0; index < count; ++index) {
      const auto [left, right] = cells_[picks[index]];
      double& value = particles.numbers(own_.column())[index];
      value = std::max(left->value, std::min(value, right->value));
    }
    draws.log_weights.assign(count, 0.0);
    particles.copy_to(draws);
  }

 private:
  void integrate(Worker worker) { rule_.emplace(plan_, own_, samples_, worker); }

  // With its parents known and no evidence below it, the node has the answer. Returns whether that
  // is all that the slot wants.
  bool ask_node(const Slot& slot) const {
    Particles particles(plan_, 1);
    for (std::size_t at = 0; at < slot.levels.size(); ++at) {
      particles.place_at_levels(own_, &slot.levels[at]);
      slot.quantiles[at] = particles.get(own_.column(), 0);
    }
    const std::optional<model::Moments> moments = particles.moments(own_);
    if (moments) {
      slot.values[2 * slot.members[0].stride] = moments->mean;
      slot.values[2 * slot.members[0].stride + 1] = moments->sd;
    }
    return !slot.levels.empty() || (moments && slot.distributions.empty());
  }

  Draws weighted_points() const {
    Draws points{rule_->log_masses, {}};
    const std::size_t count = rule_->masses.size() + 3 * rule_->panels.size();
    points.values.resize(count * plan_.variables.size());
    std::size_t index = 0;
    const auto write = [&](std::size_t at, double value) {
      points.values[at * count + index] = value;
    };
    const auto add = [&](const Abscissa& point) {
      plan_.decode(point.assignment, write);
      write(own_.column(), point.value);
      ++index;
    };
    std::ranges::for_each(rule_->masses, add);
    for (const Panel& panel : rule_->panels) {
      const double log_sixth = std::log(panel.width() / 6);
      for (std::size_t at = 0; at < 3; ++at) {
        points.log_weights.push_back(panel.at[at].log_height() + log_sixth +
                                     (at == 1 ? std::log(4) : 0));
        add(panel.at[at]);
      }
    }
    return points;
  }

  // The point masses, and the halves of the panels with their areas under Simpson's parabola.
  void find_cells() {
    log_cells_ = rule_->log_masses;
    cells_.clear();
    for (const Abscissa& mass : rule_->masses) cells_.emplace_back(&mass, &mass);
    for (const Panel& panel : rule_->panels) {
      const auto& [left, middle, right] = panel.at;
      const double unit =
          std::max({left.log_height(), middle.log_height(), right.log_height(), -1e300});
      const auto height = [&](const Abscissa& point) {
        return std::exp(point.log_height() - unit);
      };
      const double a = height(left), b = height(middle), c = height(right),
                   both = 4 * (a + 4 * b + c);
      const double first = std::clamp(5 * a + 8 * b - c, 0.0, both);
      cells_.insert(cells_.end(), {{&left, &middle}, {&middle, &right}});
      for (const double area : {first, both - first}) {
        log_cells_.push_back(unit + std::log(area * panel.width() / 24));
      }
    }
  }

  void write_histogram(approximate::NumberDistribution& terms, double log_total) {
    find_cells();
    for (std::size_t at = 0; at < cells_.size(); ++at) {
      const double weight = std::exp(log_cells_[at] - log_total), low = cells_[at].first->value;
      if (weight > 0) terms.push_back({weight, low, std::max(low, cells_[at].second->value), 0});
    }
  }

  const ParticlePlan plan_;
  const Term& own_;
  const std::size_t samples_;
  std::optional<Panels> rule_;
  std::vector<std::pair<const Abscissa*, const Abscissa*>> cells_;  // their ends
  Reals log_cells_;
};

}  // namespace

std::unique_ptr<Part> integrated_part(ParticlePlan plan, std::size_t samples) {
  return std::make_unique<IntegratedPart>(std::move(plan), samples);
}

}  // namespace pgmkit::inference::mixed
