// What the basis test needs to know of single columns, beyond their terms.
#pragma once

#include <memory>

#include "learn/independence/pillai.hpp"
#include "learn/independence/sample.hpp"

namespace pgmkit::learn::independence {

bool has_one_value_in_each(const basis::Levels& groups, const Variable& variable,
                           const count::RowSet& rows);

// The share of the rows with a missing value, or in the states of a large label that share a
// contrast.
double rough_share(const basis::Column& column, const Variable& variable,
                   const count::RowSet& rows);

// Points the column at a copy that has, for each missing value, the one where its first term is
// nearest to its mean. Returns the copy's owner.
std::shared_ptr<void> fill_in(basis::Column& column, const Variable& variable, std::size_t rows);

// Whether the states are ranges of the number, as a flag is that was cut from a measurement. No
// smooth regression would show that the number determines them. Others fail within a few rows.
bool is_cut_from(const count::MixedColumn& label, const count::MixedColumn& number,
                 const count::RowSet& rows);

}  // namespace pgmkit::learn::independence
