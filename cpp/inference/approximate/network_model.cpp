#include "inference/approximate/network_model.hpp"

#include <algorithm>
#include <array>

#include "inference/approximate/particles.hpp"
#include "inference/approximate/weighting.hpp"

namespace pgmkit::inference::approximate {
namespace {

// Ever slower annealing, after none at all.
constexpr std::array kPaces{0.0, 0.3, 0.1, 0.03};
constexpr std::size_t kPilotDraws = 512, kMaxEnumerated = 1024;

class NetworkPart final : public Part {
 public:
  NetworkPart(ParticlePlan particle_plan, NetworkModel::Options options)
      : particle_plan_(std::move(particle_plan)), options_(options) {}

  const NodeSet& variables() const override { return particle_plan_.variables; }

  Outcome prepare(bool thorough, Random& random, Worker worker) override {
    constexpr double kEvenEnough = 0.3;  // effective draws for each draw; a rule of thumb
    // Usually finds evidence as rare as 1 in 30,000.
    constexpr std::size_t kLastResortDraws = 100'000;
    if (particle_plan_.core_terms == 0) return Outcome::sound;
    if (thorough && options_.always_moves) pace_ = 1;
    Weights weights = pilot(*this, thorough ? kPilotDraws : 16, random, worker);
    if (weights.total() == 0) {  // annealing is no help against the zeros of tables
      pace_ = 0;
      const bool has_weight = pilot(*this, kPilotDraws, random, worker).total() > 0 ||
                              pilot(*this, kLastResortDraws, random, worker).total() > 0;
      return has_weight ? Outcome::sound : Outcome::no_weight;
    }
    if (!thorough || weights.evenness() >= kEvenEnough) return Outcome::sound;
    if (pace_ == 0) {  // plain draws are so much cheaper that many more of them may do
      const double evenness = pilot(*this, 8 * kPilotDraws, random, worker).evenness();
      if (evenness >= kEvenEnough / 15) {
        surplus_ = static_cast<std::size_t>(std::ceil(kEvenEnough / evenness));
        return Outcome::sound;
      }
    }
    while (slow_down() && pilot(*this, kPilotDraws, random, worker).evenness() < kEvenEnough) {
    }
    return Outcome::sound;
  }

  bool is_exact() const override { return particle_plan_.core_terms == 0; }

  void draw(std::size_t count, Random random, Draws& draws, Worker worker) const override {
    Particles particles(particle_plan_, count, random);
    draws.log_weights =
        pace_ == 0 ? particles.draw_core() : particles.anneal_core(kPaces[pace_], worker);
    particles.draw_barren();
    collect(particles, draws);
  }

  Finding estimate(std::span<const Slot> slots, std::size_t samples, Random& random,
                   Worker worker) override {
    if (options_.may_be_exact && particle_plan_.core_terms == 0 &&
        particle_plan_.terms.size() == 1) {
      if (const auto moments =
              Particles(particle_plan_, 1, random).moments(particle_plan_.terms[0])) {
        for (const Slot& slot : slots) {
          slot.values[2 * slot.members[0].stride] = moments->mean;
          slot.values[2 * slot.members[0].stride + 1] = moments->sd;
        }
        return {};
      }
    }
    if (const std::size_t count = configurations(); options_.may_be_exact && count > 0) {
      Particles particles(particle_plan_, count, random);
      particles.enumerate();
      Draws draws{particles.log_densities(), {}};
      collect(particles, draws);
      return weigh_all(draws, slots);
    }
    if (slots.empty() && samples < kPilotDraws && !options_.always_moves) {
      if (const auto found = weigh_briefly(samples, random, worker)) return *found;
    }
    const Outcome outcome = prepare(true, random, worker);
    if (outcome != Outcome::sound) return {outcome};
    while (true) {  // weights may be worse than the pilot's
      const Finding found = weigh(*this, slots, samples * surplus_, random, worker);
      const bool is_uneven = found.effective_samples < static_cast<double>(samples) / 30;
      if (found.outcome == Outcome::no_weight || !is_uneven || !slow_down()) return found;
    }
  }

  std::vector<double> mode(Random& random, Worker worker) override {
    const std::size_t count = configurations();
    Particles particles(particle_plan_, count > 0 ? count : kPilotDraws, Random(random.next()));
    if (count > 0) {
      particles.enumerate();
    } else {
      particles.anneal_core(kPaces[1], worker);
      particles.freeze(worker);
    }
    const std::vector<double> logs = particles.log_densities();
    const auto best = static_cast<std::size_t>(std::ranges::max_element(logs) - logs.begin());
    std::vector<double> values;
    for (std::size_t column = 0; column < variables().size() && logs[best] > kNever; ++column) {
      values.push_back(particles.get(column, best));
    }
    return values;
  }

 private:
  // A likelihood from few draws does not deserve a full pilot. The draws that count are fresh
  // ones, since those chosen for their even weights would overestimate it.
  std::optional<Finding> weigh_briefly(std::size_t samples, Random& random, Worker worker) {
    constexpr std::size_t kMinDraws = 16;  // a rule of thumb
    bool has_weight = false;
    for (std::size_t count = kMinDraws; count <= 2 * kPilotDraws; count *= 4) {
      const Weights weights = pilot(*this, count, random, worker);
      has_weight = weights.total() > 0;
      if (!has_weight || weights.effective() < kMinDraws / 2) continue;
      const Finding found = weigh(*this, {}, samples * (count / kMinDraws), random, worker);
      if (found.effective_samples >= kMinDraws / 4) return found;
    }
    if (!has_weight) return std::nullopt;
    pace_ = 1;
    const Finding found = weigh(*this, {}, samples, random, worker);
    pace_ = 0;
    return found.outcome == Outcome::no_weight ? std::nullopt : std::optional(found);
  }

  bool slow_down() {
    if (pace_ + 1 == kPaces.size()) return false;
    ++pace_;
    surplus_ = 1;
    return true;
  }

  // Zero if there are too many to list.
  std::size_t configurations() const {
    std::size_t count = 1;
    for (const std::uint32_t states : std::span(particle_plan_.states).first(variables().size())) {
      if ((count *= states) > kMaxEnumerated) return 0;
    }
    return count;
  }

  void collect(const Particles& particles, Draws& draws) const {
    draws.values.resize(draws.size() * variables().size());
    double* next = draws.values.data();
    for (std::size_t column = 0; column < variables().size(); ++column) {
      for (std::size_t index = 0; index < draws.size(); ++index)
        *next++ = particles.get(column, index);
    }
  }

  const ParticlePlan particle_plan_;
  const NetworkModel::Options options_;
  std::size_t pace_ = 0;     // among kPaces
  std::size_t surplus_ = 1;  // draws for each that is asked for
};

}  // namespace

NetworkModel::NetworkModel(const model::Network& network, States states, Options options)
    : network_(network), states_(std::move(states)), options_(options) {
  model::Rows shapes;
  for (const std::uint32_t count : states_) shapes.columns.push_back({nullptr, count});
  network.require_fit(shapes);
  for (std::size_t node = 0; node < network.size(); ++node) {
    families_.emplace_back(network.family(node).begin(), network.family(node).end());
  }
}

Split NetworkModel::split(const Question& question, const Interest& interest, Worker) const {
  Split result{question.values, 0, {}};
  for (const Piece& piece : find_pieces(families_, question, interest)) {
    ParticlePlan particle_plan(network_, states_, piece, question);
    if (piece.variables.empty()) {
      result.log_constant = Particles(particle_plan, 1, Random(0)).log_densities()[0];
    } else {
      result.parts.push_back(std::make_unique<NetworkPart>(std::move(particle_plan), options_));
    }
  }
  return result;
}

}  // namespace pgmkit::inference::approximate
