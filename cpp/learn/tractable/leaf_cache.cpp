#include "learn/tractable/leaf_cache.hpp"

#include <algorithm>

namespace pgmkit::learn::tractable {
namespace {

constexpr std::size_t kMaxCandidates = 256;  // bounds a leaf's memory; a rule of thumb
// A leaf keeps its counts by test if it has so many rows for each, while there is room.
constexpr std::size_t kRowsToKeepACount = 8, kMaxKeptCounts = 1 << 22;

}  // namespace

double surcharge(std::span<const double> counts) {
  const auto seen = std::ranges::count_if(counts, [](double count) { return count > 0; });
  return std::max(static_cast<double>(seen) - 2, 0.0);
}

LeafCache::LeafCache(const Sample& sample, double min_penalty, Worker worker)
    : sample_(&sample), min_penalty_(min_penalty) {
  rows_ = sample.counter().weighty_rows();
  for (Node child = 0; child < sample.size(); ++child) {
    worker.checkpoint();
    count(child, rows_, worker);
    add(child, child, {}, counts_, rows_.size(), worker);
  }
}

Path LeafCache::path_to(LeafId leaf) {
  path_.clear();
  for (; leaves_[leaf].parent != leaf; leaf = leaves_[leaf].parent) {
    path_.push_back(leaves_[leaf].step);
  }
  return path_;
}

LeafId LeafCache::split(LeafId leaf, local::tree::StateTest test, Worker worker) {
  // Variables and states both fit 16 bits.
  const std::uint64_t key = std::uint64_t{leaf} << 32 | test.variable << 16 | test.state;
  const auto [known, is_new] = first_children_.try_emplace(key, leaves_.size());
  if (!is_new) return known->second;
  if (leaves_[leaf].by_test) {
    add_by_subtracting(leaf, test, worker);
  } else {
    add_by_counting(leaf, test, worker);
  }
  return known->second;
}

void LeafCache::add_by_counting(LeafId leaf, local::tree::StateTest test, Worker worker) {
  select_rows(path_to(leaf));
  const std::size_t passed = sample_->counter().partition(test, rows_, worker);
  for (const bool passes : {true, false}) {
    const local::tree::RowSpan rows = passes ? local::tree::RowSpan(rows_).first(passed)
                                             : local::tree::RowSpan(rows_).subspan(passed);
    count(leaves_[leaf].child, rows, worker);
    add(leaves_[leaf].child, leaf, {test, passes}, counts_, rows.size(), worker);
  }
}

// Counts only the lighter child.
void LeafCache::add_by_subtracting(LeafId leaf, local::tree::StateTest test, Worker worker) {
  const CachedLeaf& parent = leaves_[leaf];
  const std::vector<local::tree::StateTest>& tests = sample_->tests(parent.child).tests;
  const auto index = static_cast<std::size_t>(std::ranges::find(tests, test) - tests.begin());
  // A hidden test, listed among fewer variables, may be of a state too rare for the child's list.
  if (index == tests.size()) return add_by_counting(leaf, test, worker);
  rest_ = *parent.by_test;
  const bool few_pass = 2 * rest_.passing_weight(index) < rest_.weight();
  path_to(leaf);
  path_.push_back({test, few_pass});
  select_rows(path_);
  count(parent.child, rows_, worker);
  rest_.subtract(counts_);
  for (const bool passes : {true, false}) {
    const bool is_counted = passes == few_pass;
    add(parent.child, leaf, {test, passes}, is_counted ? counts_ : rest_,
        is_counted ? rows_.size() : parent.rows - rows_.size(), worker);
  }
}

void LeafCache::select_rows(Path path) {
  sample_->select_rows(path, bits_, rows_);
  work_ += bits_.size() * (2 + path.size() / 4) + 2 * rows_.size();
}

void LeafCache::count(Node child, local::tree::RowSpan rows, Worker worker) {
  const local::tree::TestList& list = sample_->tests(child);
  sample_->counter().count(list, rows, counts_, worker);
  work_ += static_cast<std::uint64_t>(list.row_cost * static_cast<double>(rows.size()));
}

void LeafCache::add(Node child, LeafId parent, Step step, const local::tree::LeafCounts& counts,
                    std::size_t rows, Worker worker) {
  const local::tree::LeafCounter& counter = sample_->counter();
  const std::size_t size = counts.passing.size();
  work_ += 500 + 3 * size;
  const double extra = surcharge(counts.totals);
  const std::span<const local::tree::Gain> gains =
      counter.gains(counts, min_penalty_ + extra, 0, false, worker);
  std::vector<CachedLeaf::Candidate> candidates(gains.size());
  std::ranges::transform(gains, candidates.begin(), [&](const local::tree::Gain& gain) {
    return CachedLeaf::Candidate{gain.test, static_cast<float>(gain.nats - extra)};
  });
  if (candidates.size() > kMaxCandidates && parent != leaves_.size()) {
    std::ranges::stable_sort(candidates, std::greater{}, &CachedLeaf::Candidate::gain);
    candidates = {candidates.begin(), candidates.begin() + kMaxCandidates};
    std::ranges::sort(candidates, {}, &CachedLeaf::Candidate::test);
  }
  const bool is_kept =
      !gains.empty() && rows >= kRowsToKeepACount * size && kept_counts_ + size <= kMaxKeptCounts;
  if (is_kept) kept_counts_ += size;
  leaves_.push_back({child, parent, step, counts.totals, counter.log_likelihood(counts.totals),
                     extra, std::move(candidates), rows,
                     is_kept ? std::make_shared<const local::tree::LeafCounts>(counts) : nullptr});
}

const std::vector<local::tree::StateTest>& LeafCache::hidden_tests(LeafId leaf,
                                                                   const NodeSet& variables,
                                                                   Worker worker) {
  const auto [known, is_new] = hidden_.try_emplace({leaf, variables});
  std::vector<local::tree::StateTest>& tests = known->second;
  if (!is_new) return tests;
  const local::tree::LeafCounter& counter = sample_->counter();
  const local::tree::TestList list = counter.list_tests(leaves_[leaf].child, variables);
  select_rows(path_to(leaf));
  counter.count(list, rows_, counts_, worker);
  work_ += 1000 + 20 * list.size() * rows_.size();
  for (const std::uint32_t test :
       local::tree::find_hidden_tests(counter, list, rows_, counts_,
                                      min_penalty_ + leaves_[leaf].surcharge, {1, true}, worker)) {
    tests.push_back(list.tests[test]);
  }
  return tests;
}

}  // namespace pgmkit::learn::tractable
