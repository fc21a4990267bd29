// Exact and independent samples given evidence.
#pragma once

#include <cstdint>
#include <span>

#include "inference/exact/elimination_order.hpp"
#include "inference/exact/question.hpp"

namespace pgmkit::inference::exact {

// Fills a column for each variable, given a question's one row of evidence, and writes the
// evidence's log weight. A row depends only on the seed and its own position. Throws TooDense.
void sample_given(const model::FactorGraph& graph, const Question& question,
                  std::span<void* const> columns, std::size_t count, std::uint64_t seed,
                  double max_bytes, Worker worker);

}  // namespace pgmkit::inference::exact
