// Local scores from contingency counts.
#pragma once

#include <memory>

#include "count/table.hpp"
#include "learn/score/local_scorer.hpp"
#include "learn/score/table_score.hpp"

namespace pgmkit::learn::score {

// A family whose score a double cannot hold gets kNoScore.
std::unique_ptr<LocalScorer> make_table_scorer(count::Table table, TableScore score, Use use,
                                               Worker worker);

// About how much memory such a scorer takes during a search.
std::size_t table_scorer_bytes(std::span<const std::uint32_t> states, std::size_t rows,
                               bool weighted, std::size_t threads);

}  // namespace pgmkit::learn::score
