#include "local/table/hierarchical_prior.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>
#include <vector>

namespace pgmkit::local::table {
namespace {

// The log of a concentration is normal around that of the child's number of states, which is
// Laplace's rule. The sd, and the sweeps below, were chosen by held-out likelihood on public
// networks. The result varies little with either.
constexpr double kLogConcentrationSd = 1.5;
constexpr double kMaxLogConcentration = 7, kMaxNewtonStep = 1.5;
// So large that all counts pass up at first. From small ones the sweeps converge slowly.
constexpr double kFirstPseudoCount = 1e6;
constexpr int kSweeps = 4, kNewtonSteps = 2;
constexpr double kMinPseudoCount = 1e-100;  // whose square does not underflow
constexpr std::size_t kRowsPerCheckpoint = 256;

// The number of draws from the level above, among `count` draws of a state from a Pólya urn that
// starts with `prior` of it. These are the tables of a Chinese restaurant process. Their mean and
// variance are the first two derivatives of ln Gamma(prior + count) - ln Gamma(prior) in ln prior.
struct Draws {
  double mean = 0, variance = 0;

  Draws(double prior, double count) {
    mean = count;
    if (count <= 1) return;
    // Differences of the digamma and trigamma functions, by recurrence and asymptotic series.
    double first = 0, second = 0, low = prior;
    for (; low < 6 && count >= 1; ++low, --count) first += 1 / low, second += 1 / (low * low);
    for (; low < 6 && count > 0; ++low) {
      first += 1 / low - 1 / (low + count);
      second += 1 / (low * low) - 1 / ((low + count) * (low + count));
    }
    if (count > 0) {
      const auto digamma_rest = [](double w) { return w * (0.5 + w * (1 - w * w / 10) / 12); };
      const auto trigamma = [](double w) { return w * (1 + w * (0.5 + w * (1 - w * w / 5) / 6)); };
      const double near = 1 / low, far = 1 / (low + count);
      first += std::log1p(count * near) + digamma_rest(near) - digamma_rest(far);
      second += trigamma(near) - trigamma(far);
    }
    mean = prior * first;
    variance = mean - prior * prior * second;
  }
};

struct Axis {
  std::size_t states, stride;  // the stride counts rows
  double strength = 0;

  std::size_t state_of(std::size_t row) const { return row / stride % states; }
};

// The occupied rows of the table over the strongest parents.
struct Level {
  std::vector<std::size_t> rows;   // for each, one of the full table's that falls in it
  std::vector<std::size_t> above;  // and the one that it falls in
  // By row and then by state: what it has seen, its prior, and what it passes to the level above.
  std::vector<double> counts, priors, passed;
  double log_concentration;
};

class Hierarchy {
 public:
  Hierarchy(std::span<const double> counts, std::span<const std::size_t> shape, Worker worker)
      : counts_(counts), states_(shape.back()), worker_(worker) {
    std::vector<std::size_t> occupied;
    for (std::size_t row = 0; row < counts.size() / states_; ++row) {
      if (total(&counts[row * states_]) > 0) occupied.push_back(row);
    }
    std::size_t stride = counts.size() / states_;
    for (const std::size_t states : shape.first(shape.size() - 1)) {
      Axis axis{states, stride /= states};
      if (states == 1) continue;
      axis.strength = strength_of(axis, occupied);
      axes_.push_back(axis);
    }
    std::ranges::stable_sort(axes_, std::greater{}, &Axis::strength);
    build_levels(std::move(occupied));
  }

  // Expectation propagation: counts go up the levels, and priors come down.
  void estimate() {
    for (int sweep = 0; sweep < kSweeps; ++sweep) {
      for (std::size_t depth = axes_.size(); depth > 0; --depth) pass_up(depth);
      for (std::size_t depth = 0; depth <= axes_.size(); ++depth) pass_down(depth);
    }
  }

  void write(std::span<double> result) {
    std::vector<std::size_t> next(levels_.size());
    std::vector<double> empty_priors(levels_.size() * states_);
    const std::vector<double> nothing(states_);
    // An empty row has no entry in its level.
    const auto visit = [&](const auto& self, std::size_t depth, std::size_t row,
                           const double* prior, const double* counts) -> void {
      if (depth == axes_.size()) return void(std::copy_n(prior, states_, &result[row * states_]));
      const Axis& axis = axes_[depth];
      const Level& below = levels_[depth + 1];
      double* empty = &empty_priors[depth * states_];
      for (std::size_t state = 0; state < states_; ++state) {
        empty[state] = prior[state] + counts[state];
      }
      concentrate(empty, std::exp(below.log_concentration));
      for (std::size_t state = 0; state < axis.states; ++state) {
        const std::size_t at = next[depth + 1];
        if (counts != nothing.data() && at < below.rows.size() &&
            below.above[at] + 1 == next[depth] && axis.state_of(below.rows[at]) == state) {
          ++next[depth + 1];
          self(self, depth + 1, row + state * axis.stride, &below.priors[at * states_],
               &below.counts[at * states_]);
        } else {
          self(self, depth + 1, row + state * axis.stride, empty, nothing.data());
        }
      }
    };
    next[0] = 1;
    visit(visit, 0, 0, levels_[0].priors.data(), levels_[0].counts.data());
  }

 private:
  double total(const double* row) const { return std::accumulate(row, row + states_, 0.0); }
  double usual_log_concentration() const { return std::log(static_cast<double>(states_)); }

  // The log-likelihood of the child given this parent alone, less its bias.
  double strength_of(const Axis& axis, const std::vector<std::size_t>& occupied) const {
    worker_.checkpoint();
    std::vector<double> pairs(axis.states * states_);
    for (const std::size_t row : occupied) {
      double* sums = &pairs[axis.state_of(row) * states_];
      for (std::size_t state = 0; state < states_; ++state) {
        sums[state] += counts_[row * states_ + state];
      }
    }
    const auto term = [](double count) { return count > 0 ? count * std::log(count) - 0.5 : 0; };
    double strength = 0;
    for (const double count : pairs) strength += term(count);
    for (std::size_t at = 0; at < pairs.size(); at += states_) strength -= term(total(&pairs[at]));
    // Ties go by position, not by rounding.
    return std::round(strength * 1024);
  }

  void build_levels(std::vector<std::size_t> occupied) {
    // The top row is there even if it has seen nothing.
    levels_.resize(axes_.size() + 1);
    if (occupied.empty()) occupied.push_back(0);
    std::vector<std::pair<std::size_t, std::size_t>> keyed;
    for (const std::size_t row : occupied) {
      std::size_t key = 0;
      for (const Axis& axis : axes_) key = key * axis.states + axis.state_of(row);
      keyed.emplace_back(key, row);
    }
    std::ranges::sort(keyed);
    for (const auto& [key, row] : keyed) {
      std::size_t depth = 0;
      if (!levels_[0].rows.empty()) {
        const std::size_t last = levels_.back().rows.back();
        while (axes_[depth].state_of(row) == axes_[depth].state_of(last)) ++depth;
        ++depth;
      }
      for (; depth < levels_.size(); ++depth) {
        levels_[depth].rows.push_back(row);
        levels_[depth].above.push_back(depth > 0 ? levels_[depth - 1].rows.size() - 1 : 0);
      }
      const std::span<const double> own = counts_.subspan(row * states_, states_);
      levels_.back().counts.insert(levels_.back().counts.end(), own.begin(), own.end());
    }
    for (Level& level : levels_) {
      level.priors.assign(level.rows.size() * states_, kFirstPseudoCount);
      level.passed.resize(level.priors.size());
      level.log_concentration = usual_log_concentration();
    }
  }

  void pass_up(std::size_t depth) {
    Level &level = levels_[depth], &above = levels_[depth - 1];
    above.counts.assign(above.priors.size(), 0);
    for (std::size_t row = 0, cell = 0; row < level.rows.size(); ++row) {
      if (row % kRowsPerCheckpoint == 0) worker_.checkpoint();
      for (std::size_t state = 0; state < states_; ++state, ++cell) {
        level.passed[cell] = Draws(level.priors[cell], level.counts[cell]).mean;
        above.counts[level.above[row] * states_ + state] += level.passed[cell];
      }
    }
  }

  // A row's centre is the posterior of the row above, without what this row told it.
  void pass_down(std::size_t depth) {
    Level& level = levels_[depth];
    if (depth == 0) {
      std::ranges::fill(level.priors, 1);
      estimate_concentration(level);
      std::ranges::fill(level.priors,
                        std::exp(level.log_concentration - usual_log_concentration()));
      return;
    }
    const Level& above = levels_[depth - 1];
    for (std::size_t row = 0, cell = 0; row < level.rows.size(); ++row) {
      for (std::size_t state = 0; state < states_; ++state, ++cell) {
        const std::size_t up = level.above[row] * states_ + state;
        level.priors[cell] =
            above.priors[up] + std::max(above.counts[up] - level.passed[cell], 0.0);
      }
    }
    estimate_concentration(level);
    const double concentration = std::exp(level.log_concentration);
    for (std::size_t at = 0; at < level.priors.size(); at += states_) {
      concentrate(&level.priors[at], concentration);
    }
  }

  // Turns the Dirichlet of an uncertain centre into one with the mean and variance of a draw
  // around it.
  void concentrate(double* row, double concentration) const {
    const double factor = concentration / (concentration + total(row) + 1);
    for (std::size_t state = 0; state < states_; ++state) {
      row[state] = std::max(row[state] * factor, kMinPseudoCount);
    }
  }

  // Newton's method on the log posterior. The level's priors give only the centres.
  void estimate_concentration(Level& level) const {
    constexpr double kPrecision = 1 / (kLogConcentrationSd * kLogConcentrationSd);
    for (int step = 0; step < kNewtonSteps; ++step) {
      const double concentration = std::exp(level.log_concentration);
      double gradient = 0, hessian = 0;
      for (std::size_t row = 0; row < level.rows.size(); ++row) {
        if (row % kRowsPerCheckpoint == 0) worker_.checkpoint();
        const double *counts = &level.counts[row * states_], *centre = &level.priors[row * states_];
        const double scale = concentration / total(centre);
        for (std::size_t state = 0; state < states_; ++state) {
          const Draws cell(centre[state] * scale, counts[state]);
          gradient += cell.mean, hessian += cell.variance;
        }
        const Draws whole(concentration, total(counts));
        gradient -= whole.mean, hessian -= whole.variance;
      }
      gradient -= kPrecision * (level.log_concentration - usual_log_concentration());
      const double move = gradient / (std::max(-hessian, 0.0) + kPrecision);
      level.log_concentration =
          std::min(level.log_concentration + std::clamp(move, -kMaxNewtonStep, kMaxNewtonStep),
                   kMaxLogConcentration);
    }
  }

  const std::span<const double> counts_;
  const std::size_t states_;
  const Worker worker_;
  std::vector<Axis> axes_;     // the parents that have several states, strongest first
  std::vector<Level> levels_;  // with none of them, the first, the first two, ...
};

}  // namespace

void hierarchical_pseudo_counts(std::span<const double> counts, std::span<const std::size_t> shape,
                                std::span<double> pseudo_counts, Worker worker) {
  Hierarchy hierarchy(counts, shape, worker);
  hierarchy.estimate();
  hierarchy.write(pseudo_counts);
}

}  // namespace pgmkit::local::table
