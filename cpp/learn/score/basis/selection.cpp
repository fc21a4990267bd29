#include "learn/score/basis/selection.hpp"

#include <algorithm>
#include <cmath>
#include <utility>

namespace pgmkit::learn::score::basis {
namespace {

// However heavy the tails, a nearly exact fit is no coincidence.
constexpr double kMaxShareAsked = 0.9;

// The gain of a row when this share of a term's variance is explained.
double gain_per_row(double explained, double saturation) {
  return -std::log1p(-saturation * explained) / (2 * saturation);
}

// With few rows left, chance explains more than a chi-square says (Hurvich & Tsai 1989).
double small_sample_factor(const Moments& moments, std::size_t rank) {
  const double left = moments.rows - moments.absorbed - static_cast<double>(rank) - 2;
  return std::max(moments.rows, 1.0) / std::max(left, 0.01);
}

}  // namespace

Penalty Penalty::of(double rows, double multiple, double per_arc) {
  return {multiple * std::log(std::max(rows, 2.0)) / 2, per_arc};
}

double Penalty::block(double terms, double beyond) const {
  const double more = std::max(terms - 1, 0.0);
  return per_block + more / 2 + std::sqrt(more * (per_block + beyond));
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

// The normal scores or the raw values, whichever are closer to the response by themselves.
const Block& Selection::lead_of(const Question& question, Node parent) const {
  const std::vector<Block>& leads = basis_.columns[parent].leads;
  if (leads.size() == 1 || question.is_raw) return leads.back();
  double advantage = 0;
  for (const Term term : question.response.block.terms) {
    const double* row = question.moments.row(term);
    advantage += std::pow(row[leads[1].terms[0]], 2) - std::pow(row[leads[0].terms[0]], 2);
  }
  return leads[advantage > kMinPivot];
}

double Selection::gain_of(const Question& question, const Factor& factor) const {
  const Response& response = question.response;
  double gain = 0;
  for (std::size_t place = 0; place < response.saturation.size(); ++place) {
    if (question.moments.scales[factor.terms[place]] == 0) continue;
    const double explained = 1 - std::max(factor.variance(place), kMinPivot);
    gain += gain_per_row(explained, response.saturation[place]);
  }
  return question.moments.rows * gain;
}

// If both sides have heavy tails, as rare states do, a few rows that coincide by chance would pass
// for a dependence. Bernstein's inequality says how much more to ask for.
double Selection::cost_of(const Question& question, const Block& block, std::size_t kept,
                          double beyond) const {
  const Response& response = question.response;
  const double rows = question.moments.rows;
  const double cost =
      question.penalty.block(static_cast<double>(kept * response.saturation.size()), beyond);
  const double tails = block.tails * response.block.tails;
  if (tails == 0) return cost;
  const double rarity = question.penalty.per_block + beyond;
  const double needed = rarity * std::pow(1 + tails * std::sqrt(rarity / (18 * rows)), 2);
  const double explained = std::min(2 * needed / rows, kMaxShareAsked);
  const double saturation = std::ranges::min(response.saturation);
  return cost + std::max(rows * gain_per_row(explained, saturation) - rarity, 0.0);
}

// Returns their cost.
double Selection::add_leads(const Question& question) {
  const double per_arc = question.penalty.per_arc;
  double cost = 0, arcs = 0;
  if (const double absorbed = question.moments.absorbed; absorbed > 0) {
    const auto width = static_cast<double>(question.response.saturation.size());
    cost += question.penalty.block(absorbed * width, per_arc);
    arcs += per_arc;
  }
  for (const Node parent : question.parents) {
    const Block& lead = lead_of(question, parent);
    std::size_t kept = 0;
    for (const Term term : lead.terms) kept += factor_.pivot(place_of_[term]);
    cost += cost_of(question, lead, kept, per_arc);
    arcs += per_arc;
  }
  return (cost + arcs) * small_sample_factor(question.moments, factor_.rank()) - arcs;
}

double Selection::net_gain(const Question& question, const Block& block) {
  const std::size_t width = question.response.saturation.size();
  places_.clear();
  for (std::size_t place = 0; place < width; ++place) places_.push_back(place);
  for (const Term term : block.terms) places_.push_back(place_of_[term]);
  trial_.restrict(factor_, places_);
  std::size_t kept = 0;
  for (std::size_t place = width; place < places_.size(); ++place) kept += trial_.pivot(place);
  trial_.work += 30 + width * (15 + trial_.rank());
  return gain_of(question, trial_) - gain_ -
         cost_of(question, block, kept, 0) * small_sample_factor(question.moments, trial_.rank());
}

double Selection::select(const Question& question) {
  lay_out(question);
  const double cost = add_leads(question);
  gain_ = gain_of(question, factor_);
  double total = gain_ - cost - question.response.handicap;

  offers_.clear();
  const auto offer = [&](const Block& block) {
    offers_.push_back({&block, net_gain(question, block)});
  };
  for (const Node parent : question.parents) {
    for (const Block& block : basis_.columns[parent].optional) offer(block);
  }
  for (const Interaction* interaction : question.interactions) offer(interaction->block);
  std::ranges::sort(offers_, [](const Offer& a, const Offer& b) {
    return std::pair(b.net_gain, a.block->terms[0]) < std::pair(a.net_gain, b.block->terms[0]);
  });
  for (const Offer& offered : offers_) {
    const bool is_first = &offered == offers_.data();
    const double net = is_first ? offered.net_gain : net_gain(question, *offered.block);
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
