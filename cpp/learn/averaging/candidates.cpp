#include "learn/averaging/candidates.hpp"

#include <queue>

namespace pgmkit::learn::averaging {
namespace {

// A neighbour's importance is its odds, up to 1, times this share of its origin's.
constexpr double kInherited = 0.2;
// A subset fits more graphs than its origin, so it is worth having whatever its odds.
constexpr double kMinOddsOfSubset = 0.1;
constexpr double kMinImportance = 2e-5, kMinToExpand = 2e-3;
// A set that loses this much to a subset is unlikely in every graph and at every temperature.
constexpr double kMaxLossToSubset = 12;

struct Lead {
  double importance;
  NodeSet parents;
  double score;  // NaN for a seed

  bool operator<(const Lead& other) const {
    return importance != other.importance ? importance < other.importance : parents > other.parents;
  }
};

// Best-first search from the seeds. Together the sets have at most 64 members, which go in `used`.
std::vector<Lead> explore(Node child, const ByNodeSet<double>& seeds, Candidates::Effort effort,
                          score::FamilyCache& cache, NodeSet& used, Worker worker) {
  std::priority_queue<Lead> leads;
  for (const auto& [parents, importance] : seeds) leads.push({importance, parents, std::nan("")});
  std::vector<Lead> found;
  ByNodeSet<bool> seen;
  NodeSet joined;
  while (!leads.empty() && found.size() < effort.sets) {
    Lead lead = leads.top();
    leads.pop();
    if (!seen.try_emplace(lead.parents).second) continue;
    joined.clear();
    std::ranges::set_union(used, lead.parents, std::back_inserter(joined));
    if (joined.size() > 64) continue;
    used = joined;
    if (found.size() < effort.expansions && lead.importance >= kMinToExpand) {
      const score::Family& family = *cache.get(child, lead.parents, worker);
      lead.score = family.score;
      for (Node node = 0; node < family.gains.size(); ++node) {
        const double gain = family.gains[node];
        const double odds =
            std::max(std::exp(std::min(gain, 0.0)), family.has(node) ? kMinOddsOfSubset : 0);
        const double importance = lead.importance * kInherited * odds;
        if (gain == score::kNoScore || importance < kMinImportance) continue;
        leads.push({importance, toggled(lead.parents, node), lead.score + gain});
      }
    } else if (std::isnan(lead.score)) {
      lead.score = cache.objective().score(child, lead.parents, worker);
    }
    if (lead.score != score::kNoScore) found.push_back(std::move(lead));
  }
  return found;
}

}  // namespace

Candidates::Candidates(Node child, const ByNodeSet<double>& seeds, Effort effort,
                       score::FamilyCache& cache, Worker worker) {
  std::vector<Lead> found = explore(child, seeds, effort, cache, parents_, worker);
  std::ranges::stable_sort(found, std::greater{}, &Lead::score);
  for (const Lead& lead : found) {
    const Bits set = bits_of(lead.parents).first;
    const double merit = std::max(lead.score, best_score_within(set));
    if (merit - lead.score > kMaxLossToSubset) continue;
    places_[set] = sets_.size();
    sets_.push_back(set);
    scores_.push_back(lead.score);
    merits_.push_back(merit);
  }
}

void Candidates::temper(std::span<const double> schedule) {
  levels_.clear();
  for (const double tempering : schedule) {
    Level& level = levels_.emplace_back();
    double log_unit = 0;
    for (std::size_t index = 0; index < sets_.size(); ++index) {
      const double log_weight =
          (scores_[index] - merits_[index]) + (1 - tempering) * (merits_[index] - scores_[0]);
      if (index == 0 || std::abs(log_weight - log_unit) > 500) {
        level.bands.push_back({index, index, math::Scaled::exp(log_unit = log_weight)});
      }
      level.weights.push_back(std::exp(log_weight - log_unit));
      ++level.bands.back().end;
    }
  }
}

std::pair<Candidates::Bits, bool> Candidates::bits_of(NodeSpan set) const {
  Bits bits = 0;
  for (const Node node : set) {
    const auto place = std::ranges::lower_bound(parents_, node);
    if (place != parents_.end() && *place == node) bits |= Bits{1} << (place - parents_.begin());
  }
  return {bits, static_cast<std::size_t>(std::popcount(bits)) == set.size()};
}

std::optional<std::size_t> Candidates::find(NodeSpan set) const {
  const auto [bits, is_whole] = bits_of(set);
  const auto place = places_.find(bits);
  return is_whole && place != places_.end() ? std::optional(place->second) : std::nullopt;
}

void Candidates::copy_set(std::size_t index, NodeSet& set) const {
  set.clear();
  for (Bits bits = sets_[index]; bits != 0; bits &= bits - 1) {
    set.push_back(parents_[static_cast<std::size_t>(std::countr_zero(bits))]);
  }
}

double Candidates::best_score_within(Bits set) const {
  const auto best = std::ranges::find_if(sets_, [&](Bits other) { return !(other & ~set); });
  return best == sets_.end() ? score::kNoScore
                             : scores_[static_cast<std::size_t>(best - sets_.begin())];
}

double Candidates::merit(NodeSpan set, double score) const {
  return std::max(score, best_score_within(bits_of(set).first));
}

std::array<math::Scaled, 4> Candidates::sums(std::size_t level, kernels::SetKinds split,
                                             kernels::SumByKind sum_by_kind) const {
  const double* weights = levels_[level].weights.data();
  std::array<math::Scaled, 4> totals;
  for (const Band& band : levels_[level].bands) {
    double tallies[4];
    sum_by_kind(&sets_[band.begin], weights + band.begin, band.end - band.begin, split, tallies);
    for (std::size_t kind = 0; kind < 4; ++kind) {
      totals[kind] += (math::Scaled{tallies[kind], 0} * band.unit).normalised();
    }
  }
  return totals;
}

std::size_t Candidates::draw(std::size_t level, kernels::SetKinds split, std::size_t kind,
                             math::Scaled sum, double uniform) const {
  const double* weights = levels_[level].weights.data();
  const Bits first = kind & 1 ? split.first : 0, second = kind & 2 ? split.second : 0;
  const Bits avoided = split.barred | (split.first ^ first) | (split.second ^ second);
  std::size_t last = 0;
  for (const Band& band : levels_[level].bands) {
    const double share_per_unit = (band.unit / sum).to_double();
    for (std::size_t index = band.begin; index < band.end; ++index) {
      const Bits set = sets_[index];
      if (set & avoided || !(set & first || !first) || !(set & second || !second)) continue;
      last = index;
      if ((uniform -= weights[index] * share_per_unit) < 0) return index;
    }
  }
  return last;
}

}  // namespace pgmkit::learn::averaging
