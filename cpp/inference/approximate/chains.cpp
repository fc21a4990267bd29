#include "inference/approximate/chains.hpp"

#include <algorithm>

#include "inference/approximate/weighting.hpp"

namespace pgmkit::inference::approximate {
namespace {

// Enough for the spread between chains to give the standard error to within an eighth.
constexpr std::size_t kChains = 32;
constexpr std::size_t kMinBurnIn = 20, kTriesToStart = 1000;

struct Record {
  std::vector<std::vector<std::size_t>> visits;  // by slot and cell
  std::size_t independence_moves = 0;            // that were accepted after the burn-in
  bool has_own_start = false;
};

class Chain {
 public:
  Chain(const Component& component, const DefensiveMixture& mixture,
        const std::vector<Section>& neighbourhoods, Random random)
      : component_(component),
        mixture_(mixture),
        neighbourhoods_(neighbourhoods),
        random_(random),
        current_(component.states.size()),
        offered_(current_),
        scratch_(component.max_states()) {}

  bool start(const Assignment& witness, Worker worker) {
    for (std::size_t attempt = 0; attempt < kTriesToStart; ++attempt) {
      if (mixture_.draw(random_, current_, scratch_) > kNever) return true;
      worker.checkpoint();
    }
    current_ = witness;
    return false;
  }

  bool independence_move() {
    const double offer = mixture_.draw(random_, offered_, scratch_);
    if (offer == kNever || !accepts(offer - mixture_.log_weight(current_, scratch_))) return false;
    std::swap(current_, offered_);
    return true;
  }

  void sweep(Update update) {
    for (std::size_t variable = 0; variable < component_.core; ++variable) {
      const auto logs = std::span(scratch_).first(component_.states[variable]);
      neighbourhoods_[variable].read(current_, logs);
      std::uint32_t& state = current_[variable];
      if (update == Update::gibbs) {
        math::softmax(logs);
        state = math::pick(logs, random_.uniform());
      } else if (const std::size_t offer = random_.below(logs.size());
                 accepts(logs[offer] - logs[state])) {
        state = static_cast<std::uint32_t>(offer);
      }
    }
  }

  void count(std::span<const Slot> slots, Record& record) {
    mixture_.draw_barren(random_, current_);
    for (std::size_t index = 0; index < slots.size(); ++index) {
      std::size_t cell = slots[index].first_cell;
      for (const auto& [position, stride] : slots[index].members) {
        cell += stride * component_.codes[position][current_[position]];
      }
      ++record.visits[index][cell];
    }
  }

 private:
  bool accepts(double log_ratio) {
    return log_ratio >= 0 || random_.uniform() < std::exp(log_ratio);
  }

  const Component& component_;
  const DefensiveMixture& mixture_;
  const std::vector<Section>& neighbourhoods_;
  Random random_;
  Assignment current_, offered_;
  std::vector<double> scratch_;
};

// Chains have mixed if each is worth ten independent draws, which is about R-hat < 1.05, or is
// too short for that but not much worse than independent.
Finding compare(const std::vector<Record>& records, std::span<const Slot> slots, double length,
                bool has_zeros) {
  constexpr double kCount = kChains;
  double independence_moves = 0;
  bool are_spread = true;
  for (const Record& record : records) {
    independence_moves += static_cast<double>(record.independence_moves);
    are_spread &= record.has_own_start;
  }
  double longest_memory = 1;  // in sweeps
  for (std::size_t index = 0; index < slots.size(); ++index) {
    for (std::size_t cell = 0; cell < slots[index].values.size(); ++cell) {
      double total = 0, squares = 0;
      for (const Record& record : records) {
        const auto visits = static_cast<double>(record.visits[index][cell]);
        total += visits;
        squares += visits * visits;
      }
      const double share = total / (kCount * length);
      const double between =
          std::max(0.0, squares - total * total / kCount) / ((kCount - 1) * length * length);
      slots[index].values[cell] = share;
      // Chains that agree better than independent draws would have done so by luck.
      slots[index].errors[cell] =
          std::sqrt(std::max(between, share * (1 - share) / length) / kCount);
      if (between > 0) {
        longest_memory = std::max(longest_memory, length * between / (share * (1 - share)));
      }
    }
  }
  // Chains that agree prove little if zeros may hold them all in one place, and no independence
  // proposal is accepted.
  const bool may_be_trapped =
      has_zeros && (!are_spread || independence_moves < kCount * std::min(2.0, length / 10));
  const bool has_mixed = !may_be_trapped && longest_memory <= std::max(4.0, length / 10);
  const double effective = has_mixed ? kCount * length / longest_memory : 1;
  for (const Slot& slot : slots) {
    for (std::size_t cell = 0; cell < slot.values.size(); ++cell) {
      // Only independence proposals and starts are sure to have had a chance of finding a state
      // never visited.
      const bool is_constant = slot.values[cell] == 0 || slot.values[cell] == 1;
      const double draws =
          is_constant ? std::min(effective, kCount + independence_moves) : effective;
      slot.errors[cell] = std::min(0.5, std::hypot(slot.errors[cell], unseen_error(draws)));
    }
  }
  return {has_mixed ? Outcome::sound : Outcome::unconverged, 0, 0, effective};
}

}  // namespace

Finding run_chains(const Component& component, const DefensiveMixture& mixture,
                   const Assignment& witness, Update update, std::span<const Slot> slots,
                   std::size_t samples, Random& random, Worker caller) {
  const std::size_t length = (samples - 1) / kChains + 1;
  const std::size_t burn_in = std::max(kMinBurnIn, length / 4);
  const std::vector<Section> neighbourhoods = component.neighbourhoods();
  const std::uint64_t seed = random.next();
  std::vector<Record> records(kChains);
  caller.for_each(kChains, [&](std::size_t index, Worker worker) {
    Record& record = records[index];
    for (const Slot& slot : slots) record.visits.emplace_back(slot.values.size());
    Chain chain(component, mixture, neighbourhoods, Random(seed, index));
    record.has_own_start = chain.start(witness, worker);
    for (std::size_t step = 0; step < burn_in + length; ++step) {
      if (step % 32 == 0) worker.checkpoint();
      const bool has_moved_independently = chain.independence_move();
      chain.sweep(update);
      if (step < burn_in) continue;
      record.independence_moves += has_moved_independently;
      chain.count(slots, record);
    }
  });
  return compare(records, slots, static_cast<double>(length), component.has_zeros);
}

}  // namespace pgmkit::inference::approximate
