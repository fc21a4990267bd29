#include "inference/mixed/normal_system.hpp"

#include <algorithm>
#include <numeric>

#include "math/normal.hpp"

namespace pgmkit::inference::mixed {
namespace {

double inner(const Reals& a, const Reals& b) {
  return std::inner_product(a.begin(), a.end(), b.begin(), 0.0);
}

}  // namespace

double* NormalSystem::start_equation(double sd, std::span<const double> slopes) {
  double* const equation = &cell(size_ + 3, 0);
  for (std::size_t place = 0; place < size_; ++place) {
    equation[place] = slopes[place] * unit(place) / sd;
  }
  equation[size_] = 0;
  return equation;
}

void NormalSystem::add_unknown(std::size_t place, model::Moments moments,
                               std::span<const double> slopes) {
  cell(size_ + 1, place) = moments.mean;
  cell(size_ + 2, place) = moments.sd;
  double* const equation = start_equation(moments.sd, slopes);
  equation[place] = -1;
  rotate_in(equation);
}

void NormalSystem::add_observed(double value, model::Moments moments,
                                std::span<const double> slopes) {
  double* const equation = start_equation(moments.sd, slopes);
  equation[size_] = (value - moments.mean) / moments.sd;
  log_constant_ -= std::log(moments.sd) + math::kLogRootTwoPi;
  rotate_in(equation);
}

// By Givens rotations.
void NormalSystem::rotate_in(double* equation) {
  for (std::size_t pivot = 0; pivot <= size_; ++pivot) {
    if (equation[pivot] == 0) continue;
    double* const kept = &cell(pivot, 0);
    const double length = std::sqrt(kept[pivot] * kept[pivot] + equation[pivot] * equation[pivot]);
    if (length == 0) continue;
    const double cosine = kept[pivot] / length, sine = equation[pivot] / length;
    for (std::size_t column = pivot; column <= size_; ++column) {
      const double earlier = kept[column];
      kept[column] = cosine * earlier + sine * equation[column];
      equation[column] = cosine * equation[column] - sine * earlier;
    }
  }
}

void NormalSystem::truncate(std::size_t place, Range range) {
  Reals direction = loadings(place);
  const double sd = std::sqrt(inner(direction, direction)), centre = colour(Reals(size_))[place];
  for (double& loading : direction) loading /= sd;
  const double low = (range.low - centre) / sd, high = (range.high - centre) / sd;
  const double log_mass = math::normal_log_mass(low, high);
  const auto height = [&](double z) { return std::exp(math::normal_log_density(z) - log_mass); };
  const double mean = std::clamp(height(low) - height(high), low, high);
  const auto leverage = [&](double z) { return std::isinf(z) ? 0 : (z - mean) * height(z); };
  // No log-concave density on a range spreads more than the uniform one. That bounds rounding.
  const double variance =
      std::clamp(1 + leverage(low) - leverage(high), 0.0, (high - low) * (high - low) / 12);
  truncation_ = {std::move(direction), place, range, low, high, log_mass, mean, variance};
}

double NormalSystem::log_integral() const {
  double total = log_constant_ - cell(size_, size_) * cell(size_, size_) / 2;
  for (std::size_t pivot = 0; pivot < size_; ++pivot) total -= std::log(cell(pivot, pivot));
  return total + (truncation_ ? truncation_->log_mass : 0);
}

double NormalSystem::log_peak() const {
  double total = 0;
  for (std::size_t pivot = 0; pivot < size_; ++pivot) {
    total += std::log(cell(pivot, pivot) / unit(pivot)) - math::kLogRootTwoPi;
  }
  return total;
}

Reals NormalSystem::colour(Reals noise) const {
  for (std::size_t row = size_; row-- > 0;) {
    double rest = cell(row, size_) + noise[row];
    for (std::size_t later = row + 1; later < size_; ++later)
      rest -= cell(row, later) * noise[later];
    noise[row] = rest / cell(row, row);
  }
  for (std::size_t place = 0; place < size_; ++place) {
    noise[place] = centre(place) + unit(place) * noise[place];
  }
  return noise;
}

Reals NormalSystem::loadings(std::size_t place) const {
  Reals found(size_);
  found[place] = unit(place);
  for (std::size_t row = place; row < size_; ++row) {
    found[row] /= cell(row, row);
    for (std::size_t later = row + 1; later < size_; ++later)
      found[later] -= cell(row, later) * found[row];
  }
  return found;
}

Reals NormalSystem::means() const {
  Reals noise = truncation_ ? truncation_->direction : Reals(size_);
  for (double& value : noise) value *= truncation_ ? truncation_->mean : 0;
  return colour(std::move(noise));
}

Reals NormalSystem::covariances(std::span<const std::size_t> places) const {
  std::vector<Reals> rows;
  for (const std::size_t place : places) {
    Reals& row = rows.emplace_back(loadings(place));
    if (!truncation_) continue;
    const double lost = inner(row, truncation_->direction) * (1 - std::sqrt(truncation_->variance));
    for (std::size_t at = 0; at < size_; ++at) row[at] -= lost * truncation_->direction[at];
  }
  Reals found;
  for (const Reals& one : rows) {
    for (const Reals& other : rows) found.push_back(inner(one, other));
  }
  return found;
}

Reals NormalSystem::draw(Reals noise, double level) const {
  if (!truncation_) return colour(std::move(noise));
  const Truncation& cut = *truncation_;
  const double shift = math::truncated_normal_quantile(cut.low, cut.high, level + 0x1p-54) -
                       inner(noise, cut.direction);
  for (std::size_t at = 0; at < size_; ++at) noise[at] += shift * cut.direction[at];
  Reals values = colour(std::move(noise));
  values[cut.place] = cut.range.nearest(values[cut.place]);
  return values;
}

void NormalSystem::append_distribution(std::size_t place, double weight, std::size_t bars,
                                       approximate::NumberDistribution& terms) const {
  constexpr double kLeftOut = 1e-12;  // of the probability, at an open end
  const Reals own = loadings(place);
  const double mean = colour(Reals(size_))[place], variance = inner(own, own);
  if (!truncation_) return terms.push_back({weight, mean, mean, std::sqrt(variance)});
  const Truncation& cut = *truncation_;
  const double slope = inner(own, cut.direction);
  const double sd = place == cut.place ? 0 : std::sqrt(std::max(0.0, variance - slope * slope));
  const double first = math::truncated_normal_quantile(cut.low, cut.high, kLeftOut);
  const double last = math::truncated_normal_quantile(cut.low, cut.high, 1 - kLeftOut);
  const double width = (last - first) / static_cast<double>(bars);
  for (std::size_t bar = 0; bar < bars; ++bar) {
    const double low = first + static_cast<double>(bar) * width, high = low + width;
    const double share = std::exp(math::normal_log_mass(low, high) - cut.log_mass);
    const double one = mean + slope * low, other = mean + slope * high;
    terms.push_back({weight * share, std::min(one, other), std::max(one, other), sd});
  }
}

}  // namespace pgmkit::inference::mixed
