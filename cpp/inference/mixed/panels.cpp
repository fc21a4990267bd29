#include "inference/mixed/panels.hpp"

#include <algorithm>

#include "math/normal.hpp"

namespace pgmkit::inference::mixed {
namespace {

constexpr double kReach = 8;        // the prior has 1e-15 beyond this score
constexpr double kLeap = 0.4;       // in a child's distribution function: about one sd of it
constexpr double kMaxLogPeak = 20;  // above a heavy tail; a peak that is higher still has slopes

// The highest that the log of the integrand could rise between two points, if it is concave
// (Gilks 1992), with twice the slope for safety. This shows a narrow peak that no point has hit.
double log_ceiling(const Abscissa& left, const Abscissa& right, double slope_before,
                   double slope_after) {
  constexpr double kMaxRise = 1e300;
  const double width = right.score - left.score;
  const auto rise = [&](double slope) {
    return slope > 0 ? std::min(2 * slope * width, kMaxRise) : 0;
  };
  return std::min(left.log_height() + rise(slope_before), right.log_height() + rise(-slope_after));
}

double slope_between(const Abscissa& left, const Abscissa& right) {
  return (right.log_height() - left.log_height()) / (right.score - left.score);
}

}  // namespace

double Abscissa::log_height() const { return log_likelihood + math::normal_log_density(score); }

Panels::Panels(const ParticlePlan& plan, const Term& own, std::size_t samples, Worker worker)
    : plan_(plan),
      own_(own),
      worker_(worker),
      particles_(plan, std::clamp<std::size_t>(samples / 4, 64, 1024)) {
  // On a normal curve, 64 samples give panels one sd wide and an error near 1e-3; 512 give 1e-5.
  const double effort = std::max(static_cast<double>(samples), 64.0);
  const double tolerance = std::max(80 / (effort * effort), 1e-10) / std::sqrt(plan.assignments());
  const auto max_panels =
      static_cast<std::size_t>(2048 * plan.assignments() + 8 * std::min(effort, 1e5));

  for (const Term& term : plan.terms) {
    if (plan.measures_number(term)) children_.push_back({&term, {}});
  }
  auto edges = lay_edges(std::clamp<std::size_t>(samples / 24, 10, 256));
  extend_tails(edges);
  drop_smooth_children(edges);
  for (const std::vector<Abscissa>& line : edges) {
    for (std::size_t at = 0; at < line.size(); ++at) {
      if (at > 0 && line[at].score <= line[at - 1].through) {
        if (line[at].value == line[at - 1].value) continue;
      }
      if (at > 0) add_panel(line[at - 1], line[at]);
      add_mass(line[at]);
    }
  }
  while (!fresh_.empty()) {
    evaluate_middles();
    const Reals errors = find_errors();
    if (panels.size() > max_panels) {
      outcome = errors.empty() ? Outcome::no_weight : Outcome::unconverged;
      return;
    }
    const std::vector<Panel> earlier = std::exchange(panels, {});
    panels.reserve(2 * earlier.size());
    for (std::size_t index = 0; index < earlier.size(); ++index) {
      const auto& [left, middle, right] = earlier[index].at;
      const bool can_split = earlier[index].width() > 1e-14 * (1 + std::abs(middle.score));
      if (can_split && (errors.empty() || errors[index] > tolerance)) {
        add_panel(left, middle);
        add_mass(middle);
        add_panel(middle, right);
      } else {
        panels.push_back(earlier[index]);
      }
    }
  }
  if (panels.empty() && masses.empty()) outcome = Outcome::impossible;
}

// They are closest where the prior is highest.
std::vector<std::vector<Abscissa>> Panels::lay_edges(std::size_t count) {
  const auto assignments = static_cast<std::size_t>(plan_.assignments());
  limits_.resize(assignments);
  for (std::size_t assignment = 0; own_.range && assignment < assignments; ++assignment) {
    particles_.resize(1);
    particles_.assign(0, assignment);
    particles_.find_scores(own_, *own_.range, &limits_[assignment].low, &limits_[assignment].high);
  }
  std::vector<std::vector<Abscissa>> edges(assignments);
  std::vector<Abscissa*> points;
  for (std::size_t assignment = 0; assignment < assignments; ++assignment) {
    const Range limits = limits_[assignment];
    if (!(limits.low < limits.high)) continue;
    const double low = limits.nearest(std::min(-kReach, limits.high - kReach / 2));
    const double high = limits.nearest(std::max(kReach, limits.low + kReach / 2));
    const double first = std::asinh(low),
                 step = (std::asinh(high) - first) / static_cast<double>(count);
    for (std::size_t edge = 0; edge <= count; ++edge) {
      const double score = std::sinh(first + static_cast<double>(edge) * step);
      edges[assignment].push_back({assignment, edge == 0 ? low : edge == count ? high : score});
    }
    for (Abscissa& edge : edges[assignment]) points.push_back(&edge);
  }
  evaluate(points);
  return edges;
}

// Outlying evidence can put the posterior where the prior is next to nothing.
void Panels::extend_tails(std::vector<std::vector<Abscissa>>& edges) {
  constexpr double kNegligible = 22, kMaxScore = 1e12;  // the first is a log, just within kReach
  for (const bool is_upper : {false, true}) {
    for (std::vector<Abscissa>& line : edges) {
      while (!line.empty()) {
        const Abscissa& end = is_upper ? line.back() : line.front();
        const Abscissa& inner = is_upper ? line.end()[-2] : line[1];
        const double peak = std::ranges::max(line, {}, &Abscissa::log_height).log_height();
        const double covered = is_upper ? end.through : end.below;
        const Range limits = limits_[end.assignment];
        const bool matters = end.log_height() > std::min(peak - kNegligible, inner.log_height());
        if (!matters || covered == (is_upper ? limits.high : limits.low) ||
            std::abs(covered) > kMaxScore) {
          break;
        }
        const double step = std::max(std::abs(covered), 1.0) * (is_upper ? 1 : -1);
        Abscissa next{end.assignment, limits.nearest(covered + step)};
        evaluate(std::array{&next});
        line.insert(is_upper ? line.end() : line.begin(), next);
      }
    }
  }
}

void Panels::evaluate(std::span<Abscissa* const> points) {
  const std::size_t room = std::min(points.size(), particles_.room());
  Reals scratch(4 * room);
  double *const scores = scratch.data(), *const logs = scores + room;
  double *const below = logs + room, *const through = below + room;
  const bool has_masses = own_.distribution->has_point_masses();
  for (std::size_t first = 0; first < points.size(); first += room) {
    worker_.checkpoint();
    const auto block = points.subspan(first, std::min(room, points.size() - first));
    particles_.resize(block.size());
    for (std::size_t index = 0; index < block.size(); ++index) {
      particles_.assign(index, block[index]->assignment);
      scores[index] = block[index]->score;
      logs[index] = 0;
    }
    particles_.place_at_scores(own_, scores);
    const std::span<double> values = particles_.numbers(own_.column());
    for (double& value : values) value = own_.range ? own_.range->nearest(value) : value;
    for (auto& [term, levels] : children_) {
      particles_.find_levels(*term, {0, block.size()}, below, through);
      for (std::size_t at = 0; at < block.size(); ++at)
        levels.push_back((below[at] + through[at]) / 2);
    }
    if (has_masses) particles_.find_scores(own_, below, through);
    for (const Term& term : plan_.terms) {
      if (&term != &own_) particles_.add_logs(term, logs);
    }
    for (std::size_t index = 0; index < block.size(); ++index) {
      Abscissa& point = *block[index];
      point.number = evaluated_++;
      point.value = values[index];
      point.log_likelihood = or_never(logs[index]);
      point.below = point.through = point.score;
      if (!has_masses || !(below[index] < through[index])) continue;
      point.below = limits_[point.assignment].nearest(std::min(below[index], point.score));
      point.through = limits_[point.assignment].nearest(std::max(through[index], point.score));
    }
  }
}

void Panels::drop_smooth_children(const std::vector<std::vector<Abscissa>>& edges) {
  std::erase_if(children_, [&](const Child& child) {
    const auto leaps = [&](const Abscissa& left, const Abscissa& right) {
      return std::abs(child.levels[left.number] - child.levels[right.number]) > kLeap;
    };
    return std::ranges::none_of(edges, [&](const std::vector<Abscissa>& line) {
      return std::ranges::adjacent_find(line, leaps) != line.end();
    });
  });
}

bool Panels::passes_child(const Abscissa& left, const Abscissa& right) const {
  return std::ranges::any_of(children_, [&](const Child& child) {
    return std::abs(child.levels[left.number] - child.levels[right.number]) > kLeap;
  });
}

void Panels::add_mass(const Abscissa& point) {
  if (point.below == point.through) return;
  masses.push_back(point);
  log_masses.push_back(point.log_likelihood + math::normal_log_mass(point.below, point.through));
}

// It lies between the masses of its ends.
void Panels::add_panel(Abscissa left, Abscissa right) {
  const bool are_neighbours = own_.distribution->is_whole() && right.value - left.value <= 1 &&
                              left.below < left.through && right.below < right.through;
  left.below = left.score = left.through;
  right.through = right.score = right.below;
  if (are_neighbours || !(left.score < right.score)) return;
  fresh_.push_back(panels.size());
  panels.push_back({{left, {left.assignment, (left.score + right.score) / 2}, right}});
}

void Panels::evaluate_middles() {
  std::vector<Abscissa*> points;
  for (const std::size_t index : fresh_) points.push_back(&panels[index].at[1]);
  evaluate(points);
  for (const std::size_t index : std::exchange(fresh_, {})) {
    auto& [left, middle, right] = panels[index].at;
    // Rounding can give the value of an end again, whose mass is counted already.
    const bool is_new = left.value < middle.value && middle.value < right.value;
    middle.below = is_new ? std::max(middle.below, left.score) : middle.score;
    middle.through = is_new ? std::min(middle.through, right.score) : middle.score;
  }
}

// Simpson's rule is held against the trapezoid rule, for the integral and the first two moments.
Reals Panels::find_errors() const {
  const Abscissa* highest = nullptr;
  double unit = kNever;
  const auto see = [&](const Abscissa& point, double log) {
    if (log > unit) unit = log, highest = &point;
  };
  for (std::size_t at = 0; at < masses.size(); ++at) see(masses[at], log_masses[at]);
  for (const Panel& panel : panels) {
    for (const Abscissa& point : panel.at) see(point, point.log_height());
  }
  if (highest == nullptr) return {};

  double total = 0, sum = 0, squares = 0;
  const auto add = [&](double weight, double value) {
    if (weight == 0) return;
    const double distance = value - highest->value;
    total += weight, sum += weight * distance, squares += weight * distance * distance;
  };
  for (std::size_t at = 0; at < masses.size(); ++at)
    add(std::exp(log_masses[at] - unit), masses[at].value);
  std::vector<std::array<double, 3>> heights(panels.size());
  for (std::size_t index = 0; index < panels.size(); ++index) {
    for (std::size_t at = 0; at < 3; ++at) {
      const Abscissa& point = panels[index].at[at];
      const double log = point.log_height() - unit;
      heights[index][at] = log > -100 ? std::exp(log) : 0;
      add(heights[index][at] * panels[index].width() * (at == 1 ? 4 : 1) / 6, point.value);
    }
  }
  const double mean = highest->value + sum / total;
  const double variance = squares / total - (sum / total) * (sum / total);
  const double per_sd = variance > 0 ? 1 / std::sqrt(variance) : 0;

  Reals errors(panels.size());
  for (std::size_t index = 0; index < panels.size(); ++index) {
    const auto& [left, middle, right] = panels[index].at;
    const double width = panels[index].width();
    std::array<double, 3> bends{};
    for (std::size_t at = 0; at < 3; ++at) {
      if (heights[index][at] == 0) continue;
      const double term = heights[index][at] * (at == 1 ? -2 : 1);
      const double z = (panels[index].at[at].value - mean) * per_sd;
      bends[0] += term, bends[1] += term * z, bends[2] += term * z * z / 2;
    }
    double error = (std::abs(bends[0]) + std::abs(bends[1]) + std::abs(bends[2])) / 12;
    // A few large masses are quickly summed exactly.
    if (middle.through - middle.below > width / 4) error += 10 * heights[index][1];

    const auto is_linked = [&](std::size_t other) {
      return other < panels.size() && panels[other].at[0].assignment == left.assignment;
    };
    const double first = slope_between(left, middle), second = slope_between(middle, right);
    const double before = is_linked(index - 1)
                              ? slope_between(panels[index - 1].at[1], panels[index - 1].at[2])
                              : -kNever;
    const double after = is_linked(index + 1)
                             ? slope_between(panels[index + 1].at[0], panels[index + 1].at[1])
                             : kNever;
    const double ceiling = std::max(log_ceiling(left, middle, before, second),
                                    log_ceiling(middle, right, first, after));
    if (ceiling > std::max({left.log_height(), middle.log_height(), right.log_height()}) + 2) {
      error += std::exp(ceiling - unit);
    }
    for (const Abscissa* end : {&left, &right}) {
      if (!passes_child(*end, middle)) continue;
      error += std::exp(std::min(end->log_height(), middle.log_height()) + kMaxLogPeak - unit);
    }
    errors[index] = error * width / total;
  }
  return errors;
}

}  // namespace pgmkit::inference::mixed
