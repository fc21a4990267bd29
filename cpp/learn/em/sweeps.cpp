#include "learn/em/sweeps.hpp"

#include "math/logarithms.hpp"
#include "math/multinomial.hpp"

namespace pgmkit::learn::em {

void Sweeper::load(const Strides& strides) {
  states_ = strides.states;
  if (links_.size() < states_.size()) links_.resize(states_.size());
  for (std::size_t unknown = 0; unknown < states_.size(); ++unknown) links_[unknown].clear();
  for (std::uint32_t factor = 0; factor < strides.factors(); ++factor) {
    const double share = 1 / static_cast<double>(strides.of(factor).size());
    for (const Strides::AxisStride& axis_stride : strides.of(factor)) {
      links_[axis_stride.unknown].push_back({factor, axis_stride.stride, share});
    }
  }
}

// Counts get each unknown's whole conditional distribution, which is less noisy than its draw and
// never rules a state out by chance.
void Sweeper::sweep(const double* logs, NodeSpan first_cells, std::uint16_t* chain,
                    math::Variates& variates, double weight, double* counts) {
  cells_.assign(first_cells.begin(), first_cells.end());
  for (std::size_t unknown = 0; unknown < states_.size(); ++unknown) {
    for (const Link& link : links_[unknown]) cells_[link.factor] += chain[unknown] * link.stride;
  }
  bound_ = 0;
  for (std::size_t unknown = 0; unknown < states_.size(); ++unknown) {
    const std::uint32_t states = states_[unknown];
    chances_.assign(states, 0);
    for (const Link& link : links_[unknown]) {
      const double* const from = logs + (cells_[link.factor] -= chain[unknown] * link.stride);
      for (std::uint32_t state = 0; state < states; ++state) {
        chances_[state] += from[state * link.stride];
      }
    }
    const double log_total = math::softmax(chances_);
    chain[unknown] = static_cast<std::uint16_t>(math::pick(chances_, variates.uniform()));
    if (counts) bound_ += log_total;
    for (const Link& link : links_[unknown]) {
      for (std::uint32_t state = 0; counts && state < states; ++state) {
        const std::uint32_t cell = cells_[link.factor] + state * link.stride;
        counts[cell] += weight * link.share * chances_[state];
        bound_ -= (1 - link.share) * chances_[state] * logs[cell];
      }
      cells_[link.factor] += chain[unknown] * link.stride;
    }
  }
}

void Sweeper::count_state(double weight, double* counts) const {
  for (const std::uint32_t cell : cells_) counts[cell] += weight;
}

}  // namespace pgmkit::learn::em
