#include "inference/mixed/enumeration.hpp"

#include <algorithm>
#include <numeric>

#include "inference/approximate/weighting.hpp"
#include "inference/mixed/normal_system.hpp"
#include "math/normal.hpp"
#include "math/variates.hpp"

namespace pgmkit::inference::mixed {
namespace {

bool has_unknown_number(const ParticlePlan& plan, const Term& term) {
  return std::ranges::any_of(term.family, [&](auto at) { return plan.is_unknown_number(at); });
}

class EnumeratedPart final : public Part {
 public:
  explicit EnumeratedPart(ParticlePlan plan) : plan_(std::move(plan)) {
    for (std::size_t column = 0; column < plan_.variables.size(); ++column) {
      places_.push_back(numbers_.size());
      if (plan_.states[column] == 0) numbers_.push_back(column);
    }
    for (const Term& term : plan_.terms) ranged_ = term.range ? &term : ranged_;
  }

  const NodeSet& variables() const override { return plan_.variables; }
  bool is_exact() const override { return true; }

  Outcome prepare(bool, Random&, Worker worker) override {
    constexpr std::size_t kBlock = 512;
    const auto count = static_cast<std::size_t>(plan_.assignments());
    listed_.log_weights.assign(count, 0.0);
    Particles particles(plan_, std::min(count, kBlock));
    for (std::size_t first = 0; first < count; first += kBlock) {
      particles.resize(std::min(kBlock, count - first));
      weigh_block(particles, first, worker);
    }
    return std::ranges::max(listed_.log_weights) > kNever ? Outcome::sound : Outcome::impossible;
  }

  Finding estimate(std::span<const Slot> slots, std::size_t, Random& random,
                   Worker worker) override {
    if (prepare(true, random, worker) == Outcome::impossible) return {Outcome::impossible};
    if (!slots.empty()) find_means();
    Finding found = approximate::weigh_all(listed_, slots);
    found.methods = numbers_.empty() ? approximate::kEnumeration : approximate::kGaussianIntegral;
    for (const Slot& slot : slots) {
      if (slot.numbers) add_spread(slot, found.log_evidence, worker);
    }
    return found;
  }

  void draw(std::size_t count, Random random, Draws& draws, Worker) const override {
    const std::vector<std::size_t> picks = approximate::pick(listed_.log_weights, count, random);
    math::Variates variates(Random(random.next()));
    draws.log_weights.assign(count, 0.0);
    draws.values.resize(count * plan_.variables.size());
    Reals noise(numbers_.size());
    for (std::size_t index = 0; index < count; ++index) {
      const auto write = [&](std::size_t at, double value) {
        draws.values[at * count + index] = value;
      };
      plan_.decode(picks[index], write);
      if (numbers_.empty()) continue;
      for (double& value : noise) value = variates.normal();
      const Reals values = systems_[picks[index]].draw(noise, variates.uniform());
      for (std::size_t place = 0; place < values.size(); ++place)
        write(numbers_[place], values[place]);
    }
  }

  std::vector<double> mode(Random&, Worker) override {
    Reals heights = listed_.log_weights, values;
    for (std::size_t at = 0; at < systems_.size(); ++at) heights[at] += systems_[at].log_peak();
    const auto best = std::ranges::max_element(heights) - heights.begin();
    find_means();
    for (std::size_t at = 0; at < plan_.variables.size(); ++at)
      values.push_back(listed_.of(at)[best]);
    return values;
  }

 private:
  void weigh_block(Particles& particles, std::size_t first, Worker worker) {
    double* const logs = &listed_.log_weights[first];
    for (std::size_t index = 0; index < particles.size(); ++index) {
      particles.assign(index, first + index);
      if (!numbers_.empty()) systems_.emplace_back(numbers_.size());
    }
    for (const Term& term : plan_.terms) {
      if (listed_.size() * (1 + numbers_.size()) > 64) worker.checkpoint();
      has_unknown_number(plan_, term) ? add_equations(term, particles, &systems_[first])
                                      : particles.add_logs(term, logs);
    }
    for (std::size_t index = 0; index < particles.size(); ++index) {
      if (ranged_) systems_[first + index].truncate(places_[ranged_->column()], *ranged_->range);
      if (!numbers_.empty()) logs[index] += systems_[first + index].log_integral();
      logs[index] = or_never(logs[index]);
    }
    particles.copy_to(listed_, first);
  }

  // The unknown numbers stay at their means given their parents. A normal node's mean is linear in
  // them, so one step in each gives its slope.
  void add_equations(const Term& term, Particles& particles, NormalSystem* systems) const {
    const std::size_t size = particles.size(), width = numbers_.size();
    std::vector<model::Moments> here(size), there(size);
    particles.find_moments(term, here.data());
    Reals slopes(size * width);
    for (const std::size_t parent : term.parents()) {
      if (!plan_.is_unknown_number(parent)) continue;
      const std::span<double> values = particles.numbers(parent);
      const std::size_t place = places_[parent];
      for (std::size_t index = 0; index < size; ++index) {
        values[index] += std::abs(values[index]) + systems[index].unit(place);
      }
      particles.find_moments(term, there.data());
      for (std::size_t index = 0; index < size; ++index) {
        const double centre = systems[index].centre(place);
        slopes[index * width + place] =
            (there[index].mean - here[index].mean) / (values[index] - centre);
        values[index] = centre;
      }
    }
    const std::span<double> own = particles.numbers(term.column());
    for (std::size_t index = 0; index < size; ++index) {
      const auto row = std::span(slopes).subspan(index * width, width);
      if (plan_.is_unknown(term.column())) {
        systems[index].add_unknown(places_[term.column()], here[index], row);
        own[index] = here[index].mean;
      } else {
        systems[index].add_observed(own[index], here[index], row);
      }
    }
  }

  void find_means() {
    for (std::size_t at = 0; at < systems_.size(); ++at) {
      const Reals means = systems_[at].means();
      for (std::size_t place = 0; place < means.size(); ++place) {
        listed_.values[numbers_[place] * listed_.size() + at] = means[place];
      }
    }
  }

  // The slot holds the spread between the assignments' means. This adds that within each.
  void add_spread(const Slot& slot, double log_total, Worker worker) const {
    constexpr std::size_t kBars = 4096, kMinBars = 32;  // in all, and for one assignment
    std::vector<std::size_t> wanted;
    for (const auto& member : slot.members) wanted.push_back(places_[member.position]);
    Reals within(wanted.size() * wanted.size());
    for (std::size_t at = 0; at < systems_.size(); ++at) {
      const double weight = std::exp(listed_.log_weights[at] - log_total);
      if (weight == 0) continue;
      if (at % 64 == 63) worker.checkpoint();
      const Reals covariances = systems_[at].covariances(wanted);
      for (std::size_t cell = 0; cell < within.size(); ++cell)
        within[cell] += weight * covariances[cell];
      for (std::size_t one = 0; one < wanted.size() && !slot.distributions.empty(); ++one) {
        systems_[at].append_distribution(wanted[one], weight,
                                         std::max(kMinBars, kBars / systems_.size()),
                                         slot.distributions[slot.members[one].stride]);
      }
    }
    for (std::size_t one = 0; one < wanted.size(); ++one) {
      const std::size_t place = slot.members[one].stride;
      double& sd = slot.values[2 * place + 1];
      sd = std::sqrt(sd * sd + std::max(0.0, within[one * wanted.size() + one]));
      for (std::size_t other = 0; slot.numbers > 1 && other < wanted.size(); ++other) {
        slot.covariance(place, slot.members[other].stride) += within[one * wanted.size() + other];
      }
    }
  }

  const ParticlePlan plan_;
  std::vector<std::size_t> numbers_, places_;  // their columns, and each column's place among them
  const Term* ranged_ = nullptr;
  Draws listed_;                       // each assignment once
  std::vector<NormalSystem> systems_;  // for each, if there are numbers
};

}  // namespace

bool is_conditional_gaussian(const ParticlePlan& plan) {
  const auto is_linear = [&](const Term& term) {
    return term.normal || !has_unknown_number(plan, term);
  };
  const auto has_range = [](const Term& term) { return term.range.has_value(); };
  return std::ranges::all_of(plan.terms, is_linear) &&
         std::ranges::count_if(plan.terms, has_range) <= 1;
}

std::unique_ptr<Part> enumerated_part(ParticlePlan plan) {
  return std::make_unique<EnumeratedPart>(std::move(plan));
}

}  // namespace pgmkit::inference::mixed
