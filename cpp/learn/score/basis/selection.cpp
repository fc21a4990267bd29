#include "learn/score/basis/selection.hpp"

#include <algorithm>
#include <cmath>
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

}  // namespace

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

// By the chain rule over the response's terms, whose product of variances is Wilks's lambda.
double Selection::gain_of(const Question& question, const Factor& factor) {
  const std::vector<double>& entropies = question.response.entropies;
  const std::size_t width = entropies.size();
  lower_.resize(width * width);
  double gain = 0;
  for (std::size_t place = 0; place < width; ++place) {
    double* own = &lower_[place * width];
    double left = factor.covariance(place, place);
    for (std::size_t earlier = 0; earlier < place; ++earlier) {
      const double* theirs = &lower_[earlier * width];
      double rest = factor.covariance(place, earlier);
      for (std::size_t index = 0; index < earlier; ++index) rest -= own[index] * theirs[index];
      own[earlier] = rest * theirs[earlier];
      left -= own[earlier] * own[earlier];
    }
    own[place] = left > kMinPivot ? 1 / std::sqrt(left) : 0;
    if (question.moments.scales[factor.terms[place]] > 0)
      gain += gain_per_row(left, entropies[place]);
  }
  trial_.work += width * (20 + width * (factor.rank() + width / 3) / 2);
  return question.moments.rows * gain;
}

double Selection::cost_of(const Question& question, const Block& block, std::size_t kept,
                          double beyond) const {
  const std::vector<double>& entropies = question.response.entropies;
  double coincidence = 0;
  for (std::size_t place = 0; block.tails > 0 && place < entropies.size(); ++place) {
    const double tails = block.tails * tails_of(basis_.kurtosis(factor_.terms[place]));
    coincidence =
        std::max(coincidence, question.penalty.coincidence(tails, entropies[place], beyond));
  }
  return question.penalty.block(static_cast<double>(kept * entropies.size()), beyond) + coincidence;
}

// Returns their cost.
double Selection::add_leads(const Question& question) {
  const double per_arc = question.penalty.per_arc;
  double cost = 0, arcs = 0;
  if (const double absorbed = question.moments.absorbed; absorbed > 0) {
    const auto width = static_cast<double>(question.response.entropies.size());
    cost += question.penalty.block(absorbed * width, per_arc);
    arcs += per_arc;
  }
  for (const Node parent : question.parents) {
    const Block& lead = basis_.columns[parent].lead;
    std::size_t kept = 0;
    for (const Term term : lead.terms) kept += factor_.pivot(place_of_[term]);
    cost += cost_of(question, lead, kept, per_arc);
    arcs += per_arc;
  }
  return (cost + arcs) * small_sample_factor(question.moments, factor_.rank()) - arcs;
}

double Selection::net_gain(const Question& question, const Block& block) {
  const std::size_t width = question.response.entropies.size();
  places_.clear();
  for (std::size_t place = 0; place < width; ++place) places_.push_back(place);
  for (const Term term : block.terms) places_.push_back(place_of_[term]);
  trial_.restrict(factor_, places_);
  std::size_t kept = 0;
  for (std::size_t place = width; place < places_.size(); ++place) kept += trial_.pivot(place);
  trial_.work += 30;
  return gain_of(question, trial_) - gain_ -
         cost_of(question, block, kept, 0) * small_sample_factor(question.moments, trial_.rank());
}

double Selection::select(const Question& question) {
  lay_out(question);
  const double cost = add_leads(question);
  gain_ = gain_of(question, factor_);
  double total = gain_ - cost;

  offers_.clear();
  const auto offer = [&](const Block& block, double extra) {
    offers_.push_back({&block, extra, net_gain(question, block) - extra});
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
  for (const Offer& offered : offers_) {
    const bool is_first = &offered == offers_.data();
    const double net =
        is_first ? offered.net_gain : net_gain(question, *offered.block) - offered.hurdle;
    if (net <= 0 && is_first) break;
    if (net <= 0) continue;
    for (const Term term : offered.block->terms) factor_.pivot(place_of_[term]);
    gain_ = gain_of(question, factor_);
    total += net;
  }
  return total;
}

Work Selection::take_work() {
  return 100 + std::exchange(factor_.work, 0) + std::exchange(trial_.work, 0);
}

}  // namespace pgmkit::learn::score::basis
