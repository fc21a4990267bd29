#include "tractable/leaf_cache.hpp"

#include <algorithm>

namespace pgmkit::tractable {
namespace {

constexpr std::size_t kMaxCandidates = 256;

}  // namespace

double surcharge(std::span<const double> counts) {
  const auto seen = std::ranges::count_if(counts, [](double count) { return count > 0; });
  return std::max(static_cast<double>(seen) - 2, 0.0);
}

LeafCache::LeafCache(const Sample& sample, double least_penalty, Worker worker)
    : sample_(&sample), least_penalty_(least_penalty) {
  rows_ = sample.counter().weighty_rows();
  for (Node child = 0; child < sample.size(); ++child) {
    worker.checkpoint();
    add(child, child, {}, rows_, worker);
  }
}

Path LeafCache::path_to(LeafId leaf) {
  path_.clear();
  for (; leaves_[leaf].parent != leaf; leaf = leaves_[leaf].parent) {
    path_.push_back(leaves_[leaf].step);
  }
  return path_;
}

LeafId LeafCache::split(LeafId leaf, StateTest test, Worker worker) {
  // Variables and states both fit 16 bits.
  const std::uint64_t key = std::uint64_t{leaf} << 32 | test.variable << 16 | test.state;
  const auto [known, is_new] = first_children_.try_emplace(key, leaves_.size());
  if (is_new) {
    sample_->select_rows(path_to(leaf), bits_, rows_);
    work_ += bits_.size() * (2 + path_.size() / 4) + 2 * rows_.size();
    const std::size_t passed = sample_->counter().partition(test, rows_, worker);
    add(leaves_[leaf].child, leaf, {test, true}, RowSpan(rows_).first(passed), worker);
    add(leaves_[leaf].child, leaf, {test, false}, RowSpan(rows_).subspan(passed), worker);
  }
  return known->second;
}

void LeafCache::add(Node child, LeafId parent, Step step, RowSpan rows, Worker worker) {
  const LeafCounter& counter = sample_->counter();
  const TestList& list = sample_->tests(child);
  counter.count(list, rows, counts_, worker);
  work_ += 500 + 3 * counts_.passing.size() +
           static_cast<std::uint64_t>(list.row_cost * static_cast<double>(rows.size()));
  const double extra = surcharge(counts_.totals);
  const std::span<const Gain> gains =
      counter.gains(counts_, least_penalty_ + extra, 0, false, worker);
  std::vector<CachedLeaf::Candidate> candidates(gains.size());
  std::ranges::transform(gains, candidates.begin(), [&](const Gain& gain) {
    return CachedLeaf::Candidate{gain.test, static_cast<float>(gain.nats - extra)};
  });
  if (candidates.size() > kMaxCandidates && parent != leaves_.size()) {
    std::ranges::stable_sort(candidates, std::greater{}, &CachedLeaf::Candidate::gain);
    candidates = {candidates.begin(), candidates.begin() + kMaxCandidates};
    std::ranges::sort(candidates, {}, &CachedLeaf::Candidate::test);
  }
  leaves_.push_back({child, parent, step, counts_.totals, counter.log_likelihood(counts_.totals),
                     extra, std::move(candidates)});
}

const std::vector<StateTest>& LeafCache::hidden_tests(LeafId leaf, const NodeSet& variables,
                                                      Worker worker) {
  const auto [known, is_new] = hidden_.try_emplace({leaf, variables});
  std::vector<StateTest>& tests = known->second;
  if (!is_new) return tests;
  const LeafCounter& counter = sample_->counter();
  const TestList list = counter.list_tests(leaves_[leaf].child, variables);
  sample_->select_rows(path_to(leaf), bits_, rows_);
  counter.count(list, rows_, counts_, worker);
  work_ += 1000 + 20 * list.size() * rows_.size();
  for (const std::uint32_t test : find_hidden_tests(
           counter, list, rows_, counts_, least_penalty_ + leaves_[leaf].surcharge, 1, worker)) {
    tests.push_back(list.tests[test]);
  }
  return tests;
}

}  // namespace pgmkit::tractable
