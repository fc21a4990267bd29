// Makes a table quicker to count again and again, without changing any count.
#pragma once

#include "count/table.hpp"

namespace pgmkit::count {

// Merges equal rows where that pays. A row of whole weight w is then stored once for each binary
// digit of w that is set, in a block whose rows all weigh that power of two. So merged rows and
// whole weights are counted by the same kernels as plain rows.
Table merge_rows(Table table, Worker worker);

}  // namespace pgmkit::count
