#include "inference/mixed/slice_sampler.hpp"

#include <algorithm>
#include <numbers>

#include "inference/approximate/weighting.hpp"
#include "math/normal.hpp"
#include "math/variates.hpp"

namespace pgmkit::inference::mixed {
namespace {

// A chain in equilibrium all but never gains so much log-likelihood in a move, and seldom lies so
// far below the others. One that does is still on its way, and gets more work.
constexpr double kFar = 8;

constexpr std::size_t kPoints = 32;  // of the grid that such a chain then tries

// A row's ellipse of normal scores, and the angles on it that may still be tried.
struct Slice {
  double score, other, log_here, log_floor, angle, low, high;
};

// Returns the rows that gained much. `logs` are those of the children.
std::vector<std::size_t> shrink_slices(const Move& move, PackedRows& rows, const Reals& logs,
                                       Random& random) {
  constexpr int kMaxShrinks = 80;
  constexpr double kTurn = 2 * std::numbers::pi;
  const std::size_t node = move.moved[0];
  Reals scores = rows.normal_scores(node, random);
  math::Variates variates(Random(random.next()));
  std::vector<Slice> slices;
  for (std::size_t row = 0; row < rows.size(); ++row) {
    // A chain may start at a value that its parents rule out. Then any other will do.
    const bool is_possible = std::isfinite(scores[row]);
    const double here = is_possible ? or_never(logs[row]) : kNever,
                 angle = kTurn * random.uniform();
    slices.push_back({is_possible ? scores[row] : variates.normal(), variates.normal(), here,
                      here + std::log(random.uniform()), angle, angle - kTurn, angle});
  }
  std::vector<std::size_t> unsettled;
  for (int shrink = 0; shrink < kMaxShrinks && !slices.empty(); ++shrink) {
    std::ranges::transform(slices, scores.begin(), [](const Slice& slice) {
      return slice.score * std::cos(slice.angle) + slice.other * std::sin(slice.angle);
    });
    rows.place_at_scores(node, scores);
    const Reals offered = rows.logs_of_children();
    std::vector<std::size_t> refused;
    for (std::size_t row = 0; row < rows.size(); ++row) {
      Slice slice = slices[row];
      if (std::isfinite(rows.numbers(node)[row]) && or_never(offered[row]) >= slice.log_floor) {
        rows.unpack(node, row);
        if (offered[row] > slice.log_here + kFar) unsettled.push_back(rows.chosen()[row]);
        continue;
      }
      (slice.angle < 0 ? slice.low : slice.high) = slice.angle;
      slice.angle = std::lerp(slice.low, slice.high, random.uniform());
      slices[refused.size()] = slice;
      refused.push_back(rows.chosen()[row]);
    }
    slices.resize(refused.size());
    rows.pack(move, std::move(refused));
  }
  return unsettled;
}

// Gibbs sampling among evenly spaced scores, one of which is the row's own. Unlike a slice, which
// shrinks towards where it is, this sees every part of the distribution.
void jump_on_grid(const Move& move, PackedRows& rows, std::span<const std::size_t> chosen,
                  Random& random) {
  constexpr double kGridEnd = 4, kStep = 2 * kGridEnd / kPoints;
  const std::size_t node = move.moved[0];
  rows.pack(move, {chosen.begin(), chosen.end()});
  Reals scores;
  std::vector<std::size_t> repeated;
  for (const double own : rows.normal_scores(node, random)) {
    const double shift = std::isfinite(own) ? own / kStep - std::floor(own / kStep) : 0;
    const std::size_t row = chosen[repeated.size() / kPoints];
    for (std::size_t point = 0; point < kPoints; ++point) {
      const bool is_spare = point == 0 && std::isfinite(own) && std::abs(own) > kGridEnd;
      scores.push_back(is_spare ? own : (static_cast<double>(point) + shift) * kStep - kGridEnd);
      repeated.push_back(row);
    }
  }
  rows.pack(move, std::move(repeated));
  rows.place_at_scores(node, scores);
  Reals logs = rows.logs_of_children();
  for (std::size_t at = 0; at < logs.size(); ++at) {
    const bool is_finite = std::isfinite(rows.numbers(node)[at]);
    logs[at] = is_finite ? or_never(logs[at] + math::normal_log_density(scores[at])) : kNever;
  }
  for (std::size_t first = 0; first < logs.size(); first += kPoints) {
    const auto own = std::span(logs).subspan(first, kPoints);
    if (std::ranges::max(own) > kNever)
      rows.unpack(node, first + approximate::pick(own, 1, random)[0]);
  }
}

}  // namespace

void move_by_slices(const Move& move, PackedRows& rows, Random& random) {
  constexpr int kMaxRounds = 20;
  Reals logs = rows.logs_of_children();
  std::ranges::transform(logs, logs.begin(), or_never);
  Reals ordered = logs;
  const auto quartile = ordered.begin() + 3 * std::ssize(ordered) / 4;
  std::ranges::nth_element(ordered, quartile);
  std::vector<std::size_t> stragglers;
  for (std::size_t row = 0; row < rows.size(); ++row) {
    if (logs[row] < *quartile - kFar) stragglers.push_back(rows.chosen()[row]);
  }
  std::vector<std::size_t> unsettled = shrink_slices(move, rows, logs, random);
  const std::size_t step = rows.room() / kPoints;
  for (std::size_t first = 0; first < stragglers.size(); first += step) {
    jump_on_grid(move, rows,
                 std::span(stragglers).subspan(first, std::min(step, stragglers.size() - first)),
                 random);
  }
  std::vector<std::size_t> again;
  std::ranges::sort(unsettled);
  std::ranges::set_union(unsettled, stragglers, std::back_inserter(again));
  for (int round = 0; round < kMaxRounds && !again.empty(); ++round) {
    rows.pack(move, std::move(again));
    again = shrink_slices(move, rows, rows.logs_of_children(), random);
  }
}

}  // namespace pgmkit::inference::mixed
