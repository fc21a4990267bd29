#include "local/tree/parity_scan.hpp"

#include <algorithm>
#include <bit>
#include <cmath>

#include "kernels/bit_kernels.hpp"

namespace pgmkit::local::tree {
namespace {

constexpr std::size_t kSampledRows = 512;  // a test's results then fill one cache line
constexpr double kMinEvenShare = 0.25;     // parity needs balanced tests; a rule of thumb
// Of 128 rows. One set in 300 gets this far from a half by chance, and a parity with 30% of noise
// nearly always does.
constexpr unsigned kMinHeadExcess = 17;

// Rows at equal steps of weight: half with the child in this state, and half without. Row i of the
// result belongs in bit i % 64 of word i / 64.
std::vector<std::uint32_t> even_sample(const LeafCounter& counter, Node child, RowSpan rows,
                                       const LeafCounts& counts, Worker worker) {
  constexpr std::size_t kHalf = kSampledRows / 2, kWords = kHalf / 64;
  const count::Table& table = counter.table();
  const auto usual = std::ranges::max_element(counts.totals) - counts.totals.begin();
  const double steps[] = {counts.totals[usual] / kHalf,
                          (counts.weight() - counts.totals[usual]) / kHalf};
  std::vector<std::uint8_t> sides(table.rows(), 2);  // 2 outside the leaf
  table.column(child).visit([&](const auto* codes) {
    for (const std::uint32_t row : rows) sides[row] = codes[row] != usual;
  });
  std::vector<std::uint32_t> sample(kSampledRows, rows[0]);
  double passed[] = {0, 0};
  std::size_t taken[] = {0, 0};
  for (const std::uint32_t row : counter.shuffled_rows(worker)) {
    const std::size_t side = sides[row];
    if (side == 2) continue;
    passed[side] += table.weights().empty() ? 1 : table.weights()[row];
    for (std::size_t& next = taken[side];
         next < kHalf && (static_cast<double>(next) + 0.5) * steps[side] < passed[side]; ++next) {
      sample[(2 * (next % kWords) + side) * 64 + next / kWords] = row;
    }
  }
  return sample;
}

}  // namespace

std::vector<std::uint32_t> ParityScan::even_tests(const LeafCounts& counts) {
  std::vector<std::uint32_t> tests;
  const double weight = counts.weight();
  for (std::uint32_t test = 0; test < counts.test_count(); ++test) {
    const double share = counts.passing_weight(test) / weight;
    if (std::min(share, 1 - share) >= kMinEvenShare) tests.push_back(test);
  }
  return tests;
}

ParityScan::ParityScan(const LeafCounter& counter, const TestList& list, RowSpan rows,
                       const LeafCounts& counts, std::span<const std::uint32_t> tests,
                       Worker worker)
    : kernels_(counter.table().kernels()), tests_(tests), worker_(worker) {
  const std::vector<std::uint32_t> sample = even_sample(counter, list.child, rows, counts, worker);
  for (const std::uint32_t index : tests) {
    const StateTest test = list.tests[index];
    Bits& bits = passing_.emplace_back();
    counter.table().column(test.variable).visit([&](const auto* codes) {
      for (std::size_t place = 0; place < kSampledRows; ++place) {
        bits[place / 64] |= std::uint64_t{codes[sample[place]] == test.state} << place % 64;
      }
    });
    heads_.insert(heads_.end(), {bits[0], bits[1]});
  }
}

// With the child's own bit in the parity, an unrelated set has it in half of the rows.
std::vector<std::uint32_t> ParityScan::best(std::size_t size, double sets) {
  Bits child{};
  for (std::size_t word = 1; word < child.size(); word += 2) child[word] = ~std::uint64_t{0};
  best_.clear();
  best_excess_ = std::sqrt(kSampledRows * (std::log(sets) + 1) / 2);
  descend(child, 0, size);
  return best_;
}

void ParityScan::descend(const Bits& parity, std::size_t first, std::size_t more) {
  const std::size_t count = tests_.size();
  if (more == 2) worker_.checkpoint();
  for (std::size_t next = first; next + more <= count; ++next) {
    if (more == 1) {
      next += kernels_.bits->find_lopsided(&heads_[2 * next], count - next, parity.data(),
                                           kMinHeadExcess);
      if (next == count) return;
    }
    Bits longer;
    for (std::size_t word = 0; word < longer.size(); ++word) {
      longer[word] = parity[word] ^ passing_[next][word];
    }
    chosen_.push_back(tests_[next]);
    if (more > 1) {
      descend(longer, next + 1, more - 1);
    } else {
      int ones = 0;
      for (const std::uint64_t word : longer) ones += std::popcount(word);
      if (const double excess = std::abs(ones - kSampledRows / 2.0); excess > best_excess_) {
        best_excess_ = excess;
        best_ = chosen_;
      }
    }
    chosen_.pop_back();
  }
}

}  // namespace pgmkit::local::tree
