#include "learn/score/basis/selection.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>
#include <ranges>
#include <utility>

namespace pgmkit::learn::score::basis {
namespace {

// In a nearly linear table, noise that is not normal bends the regressions of a wrong DAG, which
// would then beat the right one. So there a curve or an interaction costs this many nats more for
// each row, unless no line accounts for it. With exponential noise, 0.2 still let wrong DAGs win.
constexpr double kHurdle = 0.5;

// Roughly what the terms gain, each by itself and with no other parent given.
double marginal_gain(const Question& question, auto&& terms) {
  double squares = 0;
  for (const Term ours : question.response.block.terms) {
    for (const Term theirs : terms) squares += std::pow(question.moments.row(ours)[theirs], 2);
  }
  return question.moments.rows / 2 * squares;
}

// Whether the terms, which are made of these parents, show a dependence that no line accounts for.
bool is_beyond_lines(const Basis& basis, const Question& question,
                     std::initializer_list<Node> parents, auto&& terms) {
  const Penalty& penalty = question.penalty;
  const auto cost = [&](std::size_t size) {
    return penalty.block(static_cast<double>(question.response.block.terms.size() * size));
  };
  double needed = cost(terms.size()) + penalty.per_arc;
  for (const Node parent : parents) {
    const Terms& lead = basis.columns[parent].lead.terms;
    if (marginal_gain(question, lead) >= cost(lead.size())) return false;
    if (basis.are_linked_by_lines(question.response.column, parent)) {
      needed = std::max(needed, kMaxGainOfCancelledPaths * question.moments.rows);
    }
  }
  return marginal_gain(question, terms) > needed;
}

// With few rows left, chance explains more than a chi-square says (Hurvich & Tsai 1989).
double small_sample_factor(const Moments& moments, std::size_t rank) {
  const double left = moments.rows - moments.absorbed - static_cast<double>(rank) - 2;
  return std::max(moments.rows, 1.0) / std::max(left, 0.01);
}

// Takes the factor's later rows out of the covariances of the first `height` places with them all.
// The usual shapes are known at compile time, which keeps the sums in registers.
template <std::size_t Height = 4>
void take_out(const Factor& factor, std::size_t first_row, std::span<const std::size_t> places,
              std::size_t height, double* covariances) {
  if constexpr (Height > 0) {
    constexpr std::size_t kSize = Height + 1;
    if (height != Height || places.size() != kSize) {
      return take_out<Height - 1>(factor, first_row, places, height, covariances);
    }
    double sums[Height * kSize];
    std::copy_n(covariances, Height * kSize, sums);
    for (std::size_t index = first_row; index < factor.rank(); ++index) {
      const double* const row = factor.row(index);
      for (std::size_t a = 0; a < Height; ++a) {
        for (std::size_t b = a; b < kSize; ++b)
          sums[a * kSize + b] -= row[places[a]] * row[places[b]];
      }
    }
    std::copy_n(sums, Height * kSize, covariances);
  } else {
    // The response's places are the first of the factor, and so lie side by side.
    const std::size_t size = places.size(), own = size > height ? height : 0;
    for (std::size_t index = first_row; index < factor.rank(); ++index) {
      const double* const row = factor.row(index);
      for (std::size_t a = 0; a < height; ++a) {
        double* __restrict const sums = covariances + a * size;
        const double left = row[places[a]];
        for (std::size_t b = a; b < own; ++b) sums[b] -= left * row[places[b]];
        for (std::size_t b = std::max(a, own); b < size; ++b) sums[b] -= left * row[b - own];
      }
    }
  }
}

// One step of Gaussian elimination. `pivot` and `rows` begin at the first column after the pivot's.
void eliminate(const double* pivot, double inverse, std::size_t columns, double* rows,
               std::size_t count, std::size_t stride) {
  for (std::size_t a = 0; a < count; ++a, rows += stride) {
    const double slope = pivot[a] * inverse;
    for (std::size_t b = a; b < columns; ++b) rows[b] -= slope * pivot[b];
  }
}

}  // namespace

double coincidence_cost(const Basis& basis, const Response& response, Penalty penalty,
                        const Block& block, double beyond) {
  double cost = 0;
  for (std::size_t place = 0; block.tails > 0 && place < response.entropies.size(); ++place) {
    const double tails = block.tails * tails_of(basis.kurtosis(response.block.terms[place]));
    cost = std::max(cost, penalty.coincidence(tails, response.entropies[place], beyond));
  }
  return cost;
}

void Selection::lay_out(const Question& question) {
  Terms& terms = factor_.terms;
  terms = question.response.block.terms;
  for (const Node parent : question.parents) {
    const Column& column = basis_.columns[parent];
    for (Term term = 0; term < column.size(); ++term) terms.push_back(column.first + term);
  }
  for (const Interaction* interaction : question.interactions) {
    terms.insert(terms.end(), interaction->block.terms.begin(), interaction->block.terms.end());
  }
  for (std::size_t place = 0; place < terms.size(); ++place) place_of_[terms[place]] = place;
  factor_.reset(question.moments);
}

// With `width` more columns for the response's terms.
Selection::Partial Selection::new_partial(const Terms& terms, std::size_t width) {
  const Partial partial{&terms, partials_.size(), 0};
  partials_.resize(partial.start + terms.size() * (terms.size() + width));
  double* next = &partials_[partial.start];
  for (const Term term : terms) {
    const double* const whole = factor_.moments().row(term);
    for (const Term other : terms) *next++ = whole[other];
    // The response's rows are the likelier to be in the cache.
    for (std::size_t place = 0; place < width; ++place) {
      *next++ = factor_.moments().row(factor_.terms[place])[term];
    }
  }
  return partial;
}

// Given all the pivots so far.
void Selection::copy_partial(Partial& partial, std::size_t width, std::vector<double>& copy) {
  const std::size_t height = partial.terms->size();
  double* const covariances = &partials_[partial.start];
  if (partial.rank < factor_.rank()) {
    places_.resize(height + width);
    for (std::size_t a = 0; a < height; ++a) places_[a] = place_of_[(*partial.terms)[a]];
    std::iota(places_.begin() + height, places_.end(), 0);
    take_out(factor_, std::exchange(partial.rank, factor_.rank()), places_, height, covariances);
  }
  copy.assign(covariances, covariances + height * (height + width));
}

// By the chain rule over the response's terms, whose product of variances is Wilks's lambda. It
// uses up `of_response_`.
double Selection::gain_of(const Question& question) {
  const std::vector<double>& entropies = question.response.entropies;
  const std::size_t width = entropies.size();
  double gain = 0;
  for (std::size_t place = 0; place < width; ++place) {
    double* const left = &of_response_[place * (width + 1)];
    if (const std::size_t later = width - place - 1; later > 0 && *left > kMinPivot) {
      eliminate(left + 1, 1 / *left, later, left + width + 1, later, width);
    }
    if (question.moments.scales[factor_.terms[place]] > 0) {
      gain += gain_per_row(*left, entropies[place]);
    }
  }
  factor_.work += width * (20 + width * (factor_.rank() + width / 3) / 2);
  return question.moments.rows * gain;
}

void Selection::renew_gain(const Question& question) {
  copy_partial(response_, 0, of_response_);
  gain_ = gain_of(question);
}

// Returns their cost.
double Selection::add_leads(const Question& question) {
  const double per_arc = question.penalty.per_arc;
  const auto width = static_cast<double>(question.response.entropies.size());
  double cost = 0, arcs = 0;
  if (const double absorbed = question.moments.absorbed; absorbed > 0) {
    cost += question.penalty.block(absorbed * width, per_arc);
    arcs += per_arc;
  }
  for (const Node parent : question.parents) {
    const Block& lead = basis_.columns[parent].lead;
    std::size_t kept = 0;
    for (const Term term : lead.terms) kept += factor_.pivot(place_of_[term]);
    cost += question.penalty.block(static_cast<double>(kept) * width, per_arc) +
            coincidence_cost(basis_, question.response, question.penalty, lead, per_arc);
    arcs += per_arc;
  }
  return (cost + arcs) * small_sample_factor(question.moments, factor_.rank()) - arcs;
}

double Selection::net_gain(const Question& question, Offer& offer) {
  const std::size_t width = question.response.entropies.size();
  const std::size_t height = offer.block->terms.size(), size = height + width;
  copy_partial(offer.partial, width, of_block_);
  copy_partial(response_, 0, of_response_);
  std::size_t kept = 0;
  for (std::size_t a = 0; a < height; ++a) {
    double* const pivot = &of_block_[a * (size + 1)];
    if (*pivot < kMinPivot) continue;
    ++kept;
    const double inverse = 1 / *pivot;
    if (a + 1 < height)
      eliminate(pivot + 1, inverse, size - a - 1, pivot + size + 1, height - a - 1, size);
    eliminate(pivot + (height - a), inverse, width, of_response_.data(), width, width);
  }
  const std::size_t rank = factor_.rank();
  factor_.work += 50 + rank * size + height * (15 + size + rank * (12 + size) / 4);
  const double cost = question.penalty.block(static_cast<double>(kept * width)) + offer.coincidence;
  return gain_of(question) - gain_ - cost * small_sample_factor(question.moments, rank + kept) -
         offer.hurdle;
}

double Selection::select(const Question& question) {
  lay_out(question);
  const double cost = add_leads(question);
  partials_.clear();
  response_ = new_partial(question.response.block.terms, 0);
  renew_gain(question);
  double total = gain_ - cost;

  offers_.clear();
  const auto offer = [&](const Block& block, double extra) {
    offers_.push_back({&block, new_partial(block.terms, question.response.entropies.size()), extra,
                       coincidence_cost(basis_, question.response, question.penalty, block, 0), 0});
    offers_.back().net_gain = net_gain(question, offers_.back());
  };
  const double hurdle =
      basis_.is_nearly_linear && question.has_hurdle ? kHurdle * question.moments.rows : 0;
  for (const Node parent : question.parents) {
    const Column& column = basis_.columns[parent];
    const auto curve = std::views::iota(column.first, column.first + column.size());
    const bool is_doubted =
        hurdle > 0 && column.is_ordered && !is_beyond_lines(basis_, question, {parent}, curve);
    for (const Block& block : column.optional) {
      // An ordinal's lead is its normal score, so a line in its values needs its first block.
      const bool has_line = !column.source.is_numeric() && &block == column.optional.data();
      offer(block, is_doubted && !has_line ? hurdle : 0);
    }
  }
  for (const Interaction* pair : question.interactions) {
    const bool is_doubted =
        hurdle > 0 &&
        !is_beyond_lines(basis_, question, {pair->first, pair->second}, pair->block.terms);
    offer(pair->block, is_doubted ? hurdle : 0);
  }
  std::ranges::sort(offers_, [](const Offer& a, const Offer& b) {
    return std::pair(b.net_gain, a.block->terms[0]) < std::pair(a.net_gain, b.block->terms[0]);
  });
  for (Offer& offered : offers_) {
    const bool is_first = &offered == offers_.data();
    const double net = is_first ? offered.net_gain : net_gain(question, offered);
    if (net <= 0 && is_first) break;
    if (net <= 0) continue;
    for (const Term term : offered.block->terms) factor_.pivot(place_of_[term]);
    renew_gain(question);
    total += net;
  }
  return total;
}

Work Selection::take_work() { return 100 + std::exchange(factor_.work, 0); }

}  // namespace pgmkit::learn::score::basis
