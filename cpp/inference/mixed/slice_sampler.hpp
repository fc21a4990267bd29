// Elliptical slice sampling (Murray, Adams & MacKay 2010) of a missing number's normal score given
// its parents. It needs no scale, is right with point masses, and finds a narrow peak in steps that
// grow with the log of its width.
#pragma once

#include "inference/mixed/packed_rows.hpp"

namespace pgmkit::inference::mixed {

// Moves the number in the rows that are packed, and writes it to their source.
void move_by_slices(const Move& move, PackedRows& rows, Random& random);

}  // namespace pgmkit::inference::mixed
