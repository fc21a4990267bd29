// A basis test that reads the rows. It can therefore take any subset of them, give each state of a
// label its own mean, and drop the assumptions that one shared matrix needs.
#pragma once

#include <optional>

#include "learn/independence/design.hpp"
#include "learn/independence/expansion.hpp"

namespace pgmkit::learn::independence {

struct RowTestOptions {
  bool is_between_groups;  // each group is one row of its means; otherwise those are taken out
  bool has_interactions;   // among the given columns
  bool keeps_residuals;
};

struct RowFit {
  Trace trace;
  // Only with the residuals kept, and a test that can be made.
  std::optional<FourthMoments> fourth;
  std::array<std::vector<std::vector<double>>, 2> whitened;  // of x and y; by residual, then by row

  Answer answer() const { return pillai_answer(trace, fourth ? &*fourth : nullptr); }
};

// Regresses the first two columns on the rest.
RowFit fit_rows(Expansion expansion, const count::RowSet& rows, RowTestOptions options,
                Design::Storage& storage, const kernels::GaussianKernels& kernels, Worker worker);

}  // namespace pgmkit::learn::independence
