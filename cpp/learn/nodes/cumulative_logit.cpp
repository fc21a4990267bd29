#include "learn/nodes/cumulative_logit.hpp"

#include <numeric>

namespace pgmkit::learn::nodes {
namespace {

using math::Matrix;
using math::Vector;

// The Newton system costs the cube of its size. Labels beyond these sizes stay out of it.
constexpr std::size_t kMaxJointStates = 40, kMaxJointLevels = 300;
// The floor lets a component come back once it matters. The ceiling ends a separation.
constexpr double kMinVariance = 1e-4, kMaxVariance = 1e6;

void add_scaled(double factor, const double* source, std::size_t count, double* target) {
  for (std::size_t at = 0; at < count; ++at) target[at] += factor * source[at];
}

// Of an end that lies `distance` beyond the location, where the logistic distribution function is
// `level`. Far out the true Hessian vanishes, and a coefficient that rests on one row would leap
// past it. This floor keeps such a step near the distance itself.
double safe_hessian(double distance, double level) {
  constexpr double kDamping = 0.75;
  const double exact = level * (1 - level);
  return distance > 1 ? std::max(exact, kDamping * (2 * level - 1) / (distance + 1)) : exact;
}

}  // namespace

// The gradient and the negated Hessian, in the thresholds and in the joint terms' values.
struct CumulativeLogit::System {
  Vector threshold_gradient, diagonal, beside;  // the thresholds' block is tridiagonal
  Vector cross;                                 // by threshold and level
  Vector gradient;
  Matrix hessian;  // only its upper triangle
};

CumulativeLogit::CumulativeLogit(const Outcome& outcome, std::span<const SmoothTerm> terms,
                                 std::span<const double> weights, const kernels::Kernels& kernels)
    : outcome_(outcome), terms_(terms), weights_(weights), kernels_(kernels) {
  for (const SmoothTerm& term : terms) {
    const bool is_joint = !term.knots.empty() || (term.levels <= kMaxJointStates &&
                                                  levels_ + term.levels <= kMaxJointLevels);
    if (is_joint) joint_.push_back(fits_.size());
    fits_.push_back({is_joint, levels_, functions_, Vector(term.functions()), Vector(term.levels)});
    levels_ += is_joint * term.levels;
    functions_ += is_joint * term.functions();
  }
  const Vector& cells = outcome.cell_weights;
  const double total = std::accumulate(cells.begin(), cells.end(), 0.0);
  const double tail = total / static_cast<double>(2 * weights.size());
  Vector above(cells.size() + 1, tail);
  for (std::size_t cell = cells.size(); cell-- > 0;) above[cell] = above[cell + 1] + cells[cell];
  double below = tail;
  thresholds_ = {std::log(below / above[0])};
  for (std::size_t cell = 0; cell < cells.size(); ++cell) {
    const double least = thresholds_.back() + 1e-9;  // a cell's weight may be lost in rounding
    thresholds_.push_back(std::max(std::log((below += cells[cell]) / above[cell + 1]), least));
  }
  intervals_.resize(weights.size());
  evaluate();
}

void CumulativeLogit::set_offsets(std::span<const double> offsets) {
  offsets_ = offsets;
  evaluate();
}

void CumulativeLogit::evaluate() {
  locations_.assign(weights_.size(), 0);
  for (std::size_t index = 0; index < terms_.size(); ++index) {
    const SmoothTerm& term = terms_[index];
    Vector& values = fits_[index].values;
    if (term.knots.empty()) {
      values = fits_[index].coefficients;
      for (std::size_t row = 0; row < locations_.size(); ++row) {
        locations_[row] += values[term.rows[row].knot];
      }
      continue;
    }
    std::ranges::fill(values, 0);
    for (std::size_t function = 0; function < term.functions(); ++function) {
      add_scaled(fits_[index].coefficients[function], &term.basis[function * term.levels],
                 term.levels, values.data());
    }
    for (std::size_t row = 0; row < locations_.size(); ++row) {
      const auto [knot, share] = term.rows[row];
      locations_[row] += values[knot] + share * (values[knot + 1] - values[knot]);
    }
  }
  const std::size_t last = outcome_.cell_weights.size() - 1;
  for (std::size_t row = 0; row < locations_.size(); ++row) {
    const auto [cell, start, width] = outcome_.rows[row];
    const double rise = thresholds_[cell + 1] - thresholds_[cell];
    const double low =
        thresholds_[cell] + start * rise - locations_[row] - (offsets_.empty() ? 0 : offsets_[row]);
    const double below = (cell == 0 && outcome_.is_censored_below) * kFarOut;
    const double above = (cell == last && outcome_.is_censored_above) * kFarOut;
    intervals_.set(row, low - below, low + width * rise + above, width * rise + below + above);
  }
  intervals_.evaluate(kernels_);
  log_likelihood_ = 0;
  for (std::size_t row = 0; row < locations_.size(); ++row) {
    log_likelihood_ += weights_[row] * intervals_.log_probability(row);
  }
}

double CumulativeLogit::objective() const {
  double penalty = 0;
  for (std::size_t index = 0; index < terms_.size(); ++index) {
    const TermFit& fit = fits_[index];
    for (std::size_t function = 0; function < fit.coefficients.size(); ++function) {
      const double coefficient = fit.coefficients[function];
      penalty += coefficient * coefficient / fit.variances[terms_[index].components[function]];
    }
  }
  return log_likelihood_ - penalty / 2;
}

CumulativeLogit::System CumulativeLogit::derivatives() const {
  const std::size_t count = thresholds_.size();
  System system{Vector(count),           Vector(count),   Vector(count),
                Vector(count * levels_), Vector(levels_), Matrix(levels_)};
  std::vector<std::size_t> places(2 * joint_.size());
  Vector parts(places.size());
  for (std::size_t row = 0; row < weights_.size(); ++row) {
    const auto [cell, start, width] = outcome_.rows[row];
    const double weight = weights_[row], end = start + width;
    const double below = intervals_.below(row), through = intervals_.through(row);
    const double widening = intervals_.width_gradient(row);
    const double low_gradient = -weight * below, high_gradient = weight * (1 - through);
    const double low_hessian = weight * safe_hessian(intervals_.low(row), below);
    const double high_hessian = weight * safe_hessian(-intervals_.high(row), 1 - through);
    const double width_gradient = weight * widening * width;
    const double width_hessian = width_gradient * (1 + widening) * width;

    const double upper_gradient = low_gradient * start + high_gradient * end + width_gradient;
    const double gradient = low_gradient + high_gradient, hessian = low_hessian + high_hessian;
    const double upper = low_hessian * start + high_hessian * end, lower = hessian - upper;
    const double squares = low_hessian * start * start + high_hessian * end * end + width_hessian;
    system.threshold_gradient[cell] += gradient - upper_gradient;
    system.threshold_gradient[cell + 1] += upper_gradient;
    system.diagonal[cell] += lower - upper + squares;
    system.diagonal[cell + 1] += squares;
    system.beside[cell] += upper - squares;

    std::size_t used = 0;
    for (const std::size_t index : joint_) {
      const auto [knot, share] = terms_[index].rows[row];
      places[used] = fits_[index].first_level + knot, parts[used] = 1 - share;
      places[used + 1] = places[used] + 1, parts[used + 1] = share;
      used += 1 + (share > 0);
    }
    for (std::size_t first = 0; first < used; ++first) {
      const std::size_t place = places[first];
      system.gradient[place] -= gradient * parts[first];
      system.cross[cell * levels_ + place] -= lower * parts[first];
      system.cross[(cell + 1) * levels_ + place] -= upper * parts[first];
      double* const sums = &system.hessian(place, 0);
      const double factor = hessian * parts[first];
      for (std::size_t second = first; second < used; ++second) {
        sums[places[second]] += factor * parts[second];
      }
    }
  }
  return system;
}

// The thresholds are eliminated first, which takes time linear in their number.
CumulativeLogit::Direction CumulativeLogit::solve(System system) const {
  auto& [threshold_gradient, diagonal, beside, cross, gradient, hessian] = system;
  const std::size_t count = thresholds_.size();
  Vector ratios(count);
  for (std::size_t at = 0; at < count; ++at) {
    double* const own = cross.data() + at * levels_;
    if (at > 0) {
      diagonal[at] -= ratios[at - 1] * beside[at - 1];
      threshold_gradient[at] -= ratios[at - 1] * threshold_gradient[at - 1];
      add_scaled(-ratios[at - 1], own - levels_, levels_, own);
    }
    const bool is_unused =
        (at == 0 && outcome_.is_censored_below) || (at + 1 == count && outcome_.is_censored_above);
    diagonal[at] = is_unused ? model::kUnbounded : std::max(diagonal[at], 0.0) + 1e-9;
    ratios[at] = beside[at] / diagonal[at];
    add_scaled(-threshold_gradient[at] / diagonal[at], own, levels_, gradient.data());
    for (std::size_t level = 0; level < levels_; ++level) {
      add_scaled(-own[level] / diagonal[at], own + level, levels_ - level, &hessian(level, level));
    }
  }

  // Takes rows by level to rows by basis function.
  const auto to_basis = [&](const double* rows, std::size_t length) {
    Vector result(functions_ * length);
    for (const std::size_t index : joint_) {
      const SmoothTerm& term = terms_[index];
      const double* const source = rows + fits_[index].first_level * length;
      double* const target = result.data() + fits_[index].first_function * length;
      if (term.knots.empty()) std::copy_n(source, term.levels * length, target);
      for (std::size_t at = 0; at < term.basis.size(); ++at) {
        add_scaled(term.basis[at], source + at % term.levels * length, length,
                   target + at / term.levels * length);
      }
    }
    return result;
  };
  Vector square(levels_ * levels_), turned(levels_ * functions_);
  for (std::size_t at = 0; at < square.size(); ++at) {
    square[at] =
        hessian(std::min(at / levels_, at % levels_), std::max(at / levels_, at % levels_));
  }
  const Vector half = to_basis(square.data(), levels_);
  for (std::size_t at = 0; at < half.size(); ++at) {
    turned[at % levels_ * functions_ + at / levels_] = half[at];
  }
  Matrix precision(functions_);
  if (functions_ > 0) std::ranges::copy(to_basis(turned.data(), functions_), &precision(0, 0));
  Vector right_side = to_basis(gradient.data(), 1);
  for (const std::size_t index : joint_) {
    const TermFit& fit = fits_[index];
    for (std::size_t function = 0; function < fit.coefficients.size(); ++function) {
      const double variance = fit.variances[terms_[index].components[function]];
      precision(fit.first_function + function, fit.first_function + function) += 1 / variance;
      right_side[fit.first_function + function] -= fit.coefficients[function] / variance;
    }
  }
  const auto factor = math::Cholesky::raising(precision);
  Direction direction{Vector(count), factor.solve(right_side), factor.inverse_diagonal()};

  Vector change(levels_);
  for (const std::size_t index : joint_) {
    const SmoothTerm& term = terms_[index];
    const double* const steps = direction.coefficients.data() + fits_[index].first_function;
    double* const target = &change[fits_[index].first_level];
    if (term.knots.empty()) std::copy_n(steps, term.levels, target);
    for (std::size_t at = 0; at < term.basis.size(); ++at) {
      target[at % term.levels] += term.basis[at] * steps[at / term.levels];
    }
  }
  for (std::size_t at = count; at-- > 0;) {
    const double moved = math::dot({cross.data() + at * levels_, levels_}, change);
    direction.thresholds[at] = (threshold_gradient[at] - moved) / diagonal[at] -
                               (at + 1 < count ? ratios[at] * direction.thresholds[at + 1] : 0);
  }
  if (outcome_.is_censored_below) direction.thresholds[0] = direction.thresholds[1];
  if (outcome_.is_censored_above) direction.thresholds[count - 1] = direction.thresholds[count - 2];
  return direction;
}

double CumulativeLogit::search_line(const Direction& direction) {
  constexpr int kMaxHalvings = 12;
  const double before = objective();
  const Vector thresholds = thresholds_;
  const std::vector<TermFit> fits = fits_;
  const auto move = [&](double length) {
    // A cell that the step would close keeps a tenth of its rise.
    for (std::size_t at = 0; at < thresholds.size(); ++at) {
      thresholds_[at] = thresholds[at] + length * direction.thresholds[at];
      if (at == 0) continue;
      const double least = thresholds_[at - 1] + (thresholds[at] - thresholds[at - 1]) / 10;
      thresholds_[at] = std::max(thresholds_[at], least);
    }
    for (const std::size_t index : joint_) {
      Vector& coefficients = fits_[index].coefficients = fits[index].coefficients;
      add_scaled(length, direction.coefficients.data() + fits[index].first_function,
                 coefficients.size(), coefficients.data());
    }
    evaluate();
    return objective() - before;
  };
  for (int halvings = 0; halvings < kMaxHalvings; ++halvings) {
    if (const double gain = move(std::ldexp(1, -halvings)); gain > -1e-6) return gain;
  }
  thresholds_ = thresholds, fits_ = fits;
  evaluate();
  return 0;
}

void CumulativeLogit::renew_variances(std::size_t term, std::span<const double> posterior) {
  // A component vanishes unless its chi-square for each degree of freedom passes this.
  constexpr std::array<double, 3> kCaution{1, 1.5, 1.5};
  TermFit& fit = fits_[term];
  std::array<double, 3> squares{};
  fit.freedom = {};
  for (std::size_t function = 0; function < fit.coefficients.size(); ++function) {
    const std::size_t component = terms_[term].components[function];
    squares[component] += fit.coefficients[function] * fit.coefficients[function];
    fit.freedom[component] += std::max(0.0, 1 - posterior[function] / fit.variances[component]);
  }
  for (std::size_t component = 0; component < squares.size(); ++component) {
    const double variance =
        squares[component] / (kCaution[component] * fit.freedom[component] + 1e-9);
    fit.variances[component] = std::clamp(variance, kMinVariance, kMaxVariance);
  }
}

// Given all else, the states of one label are independent.
double CumulativeLogit::step_apart(std::size_t term) {
  constexpr double kMaxStep = 2;  // far from its optimum, a logistic Hessian promises too much
  const double before = objective();
  TermFit& fit = fits_[term];
  Vector gradient(fit.coefficients.size()), posterior(gradient.size(), 1 / fit.variances[0]);
  for (std::size_t row = 0; row < weights_.size(); ++row) {
    const double below = intervals_.below(row), through = intervals_.through(row);
    const std::size_t state = terms_[term].rows[row].knot;
    gradient[state] += weights_[row] * (below + through - 1);
    posterior[state] += weights_[row] * (below * (1 - below) + through * (1 - through));
  }
  for (std::size_t state = 0; state < gradient.size(); ++state) {
    posterior[state] = 1 / posterior[state];
    const double slope = gradient[state] - fit.coefficients[state] / fit.variances[0];
    fit.coefficients[state] += std::clamp(slope * posterior[state], -kMaxStep, kMaxStep);
  }
  // Their mean belongs in the thresholds, which would take many turns to absorb it.
  const double mean = std::accumulate(fit.coefficients.begin(), fit.coefficients.end(), 0.0) /
                      static_cast<double>(gradient.size());
  for (double& coefficient : fit.coefficients) coefficient -= mean;
  for (double& threshold : thresholds_) threshold -= mean;
  evaluate();
  const double gain = objective() - before;
  renew_variances(term, posterior);
  return std::abs(gain);
}

double CumulativeLogit::step() {
  double gain = 0;
  for (std::size_t index = 0; index < terms_.size(); ++index) {
    if (!fits_[index].is_joint) gain += step_apart(index);
  }
  const Direction direction = solve(derivatives());
  gain += search_line(direction);
  for (const std::size_t index : joint_) {
    renew_variances(index,
                    std::span(direction.posterior_variances).subspan(fits_[index].first_function));
  }
  return gain;
}

double CumulativeLogit::freedom() const {
  auto sum = static_cast<double>(thresholds_.size() - outcome_.is_censored_below -
                                 outcome_.is_censored_above);
  for (const TermFit& fit : fits_)
    sum = std::accumulate(fit.freedom.begin(), fit.freedom.end(), sum);
  return sum;
}

}  // namespace pgmkit::learn::nodes
