// A model given evidence: independent parts, each of which can make weighted draws.
// Each part has its own weights, so that poor ones in one part do not spoil the others.
#pragma once

#include <memory>
#include <optional>
#include <span>
#include <vector>

#include "base/random.hpp"
#include "base/run.hpp"
#include "inference/approximate/number_distribution.hpp"
#include "inference/approximate/question.hpp"

namespace pgmkit::inference::approximate {

// From best to worst. `no_weight` means that no draw agreed with evidence that may be possible.
enum class Outcome : std::uint8_t { sound, unconverged, no_weight, impossible };

// The methods among which a model may choose for each part, as bits. The last two are not exact.
inline constexpr unsigned kOwnDistribution = 1, kEnumeration = 2, kGaussianIntegral = 4,
                          kQuadrature = 8, kWeighting = 16, kSequentialMonteCarlo = 32;

struct Finding {
  Outcome outcome = Outcome::sound;
  double log_evidence = 0, log_evidence_variance = 0;
  double effective_samples = std::numeric_limits<double>::infinity();
  unsigned methods = 0;

  // Takes in the finding of an independent part.
  void add(const Finding& other) {
    outcome = std::max(outcome, other.outcome);
    log_evidence += other.log_evidence;
    log_evidence_variance += other.log_evidence_variance;
    effective_samples = std::min(effective_samples, other.effective_samples);
    methods |= other.methods;
  }
};

// Where one distribution is written, over categorical variables or over numbers. Some of those
// may be known; the members are the others.
struct Slot {
  struct Member {
    std::size_t position;  // among its part's variables
    std::size_t stride;    // between its states' cells; for a number, its place among the numbers
  };

  std::vector<Member> members;
  std::size_t first_cell = 0;
  std::size_t numbers = 0;  // each has a mean and an sd, and several then have covariances
  std::span<double> values, errors;
  std::span<NumberDistribution> distributions;  // for each number, if they are wanted
  // Of a lone number. A part that writes its quantiles itself leaves the distribution empty.
  std::span<const double> levels;
  std::span<double> quantiles;

  double& covariance(std::size_t place, std::size_t other) const {
    return values[(2 + place) * numbers + other];
  }
};

struct Draws {
  std::vector<double> log_weights;  // their weights average to the probability of the evidence
  std::vector<double> values;       // all those of the first variable, then of the second
  double resampling_variance = 0;   // of the log of that average, if the draws share ancestors

  std::size_t size() const { return log_weights.size(); }
  const double* of(std::size_t position) const { return &values[position * size()]; }
};

class Part {
 public:
  virtual ~Part() = default;

  virtual const NodeSet& variables() const = 0;
  // Looks for a draw with weight, and if `thorough` for a way of drawing whose weights are even.
  virtual Outcome prepare(bool thorough, Random& random, Worker worker) = 0;
  // Whether, once prepared, it is sure to give every draw the same weight.
  virtual bool is_exact() const = 0;
  // Finite if the draws all descend from a pool that is worth only so many.
  virtual double independent_draws() const { return std::numeric_limits<double>::infinity(); }
  // Makes at most kBlockRows independent draws. Threads may call this at once.
  virtual void draw(std::size_t count, Random random, Draws& draws, Worker worker) const = 0;
  // Fills the slots, which start at zero, by the model's method. Prepares the part itself.
  virtual Finding estimate(std::span<const Slot> slots, std::size_t samples, Random& random,
                           Worker worker) = 0;
  // Writes `count` unweighted draws into the table, from row `first` on. Prepares the part itself.
  virtual Finding sample(const Table& table, std::size_t first, std::size_t count, Random& random,
                         Worker worker);
  // The most probable values that a search finds, of a prepared part.
  virtual std::vector<double> mode(Random& random, Worker worker) = 0;
  // Whether those are known to be the most probable of all.
  virtual bool has_proved_mode() const { return is_exact(); }
};

// What must be in the parts. Other variables are left out unless they bear on the evidence.
struct Interest {
  std::vector<bool> is_wanted;
  std::vector<NodeSet> joined;  // the unknown variables of each are kept in one part
  bool seeks_mode = false;
  bool seeks_evidence = false;  // otherwise its probability matters only if that is zero
  std::size_t samples = 0;      // that each part may cost
};

struct Split {
  std::vector<double> known;  // the evidence, and what follows from it for certain
  double log_constant = 0;    // of the factors that have no unknown variable
  std::vector<std::unique_ptr<Part>> parts;
};

// Threads may share a model.
class Model {
 public:
  virtual ~Model() = default;

  virtual const States& states() const = 0;
  virtual Split split(const Question& question, const Interest& interest, Worker worker) const = 0;
};

}  // namespace pgmkit::inference::approximate
