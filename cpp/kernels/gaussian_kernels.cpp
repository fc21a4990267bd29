// Compiled once for each instruction set, like kernels.cpp, and under the same rules.
#include "kernels/gaussian_kernels.hpp"

#include <cstring>

namespace pgmkit::kernels {
namespace {

using std::size_t;

typedef double Doubles __attribute__((vector_size(KERNEL_VECTOR_BYTES), aligned(8), may_alias));
constexpr size_t kLanes = sizeof(Doubles) / sizeof(double);
constexpr size_t kAcross = kPanelWidth / kLanes;

const Doubles* vectors(const double* numbers) { return reinterpret_cast<const Doubles*>(numbers); }
Doubles* vectors(double* numbers) { return reinterpret_cast<Doubles*>(numbers); }

// The left panel's first `width` columns times kPanels right panels, which lie `step` apart.
template <class Number, size_t kPanels>
void multiply_tiles(const Number* left, const Number* right, size_t step, size_t width, size_t rows,
                    Number* sums, size_t stride) {
  typedef Number Vector __attribute__((vector_size(KERNEL_VECTOR_BYTES), aligned(4), may_alias));
  constexpr size_t kWidth = kPanelWidth * sizeof(double) / sizeof(Number);
  // Eight sums for each panel keep the adders busy, and fit in registers.
  constexpr size_t kDown = 8 / kAcross;
  for (size_t first = 0; first < width; first += kDown) {
    Vector tile[kDown][kPanels * kAcross] = {};
    for (size_t row = 0; row < rows; ++row) {
      for (size_t i = 0; i < kDown; ++i) {
        for (size_t j = 0; j < kPanels * kAcross; ++j) {
          const Number* theirs = right + j / kAcross * step + row * kWidth;
          tile[i][j] +=
              left[row * kWidth + first + i] * reinterpret_cast<const Vector*>(theirs)[j % kAcross];
        }
      }
    }
    for (size_t i = 0; i < kDown; ++i) {
      Vector* own = reinterpret_cast<Vector*>(sums + (first + i) * stride);
      for (size_t j = 0; j < kPanels * kAcross; ++j) own[j] += tile[i][j];
    }
  }
}

template <class Number>
void multiply_strip(const Number* left, const Number* right, size_t panels, size_t step,
                    size_t width, size_t rows, Number* sums, size_t stride) {
  constexpr size_t kWidth = kPanelWidth * sizeof(double) / sizeof(Number);
  size_t panel = 0;
  // Two panels share the loads of the left one, but only the widest vectors have the registers.
  for (; kAcross == 1 && panel + 2 <= panels; panel += 2) {
    multiply_tiles<Number, 2>(left, right + panel * step, step, width, rows, sums + panel * kWidth,
                              stride);
  }
  for (; panel < panels; ++panel) {
    multiply_tiles<Number, 1>(left, right + panel * step, step, width, rows, sums + panel * kWidth,
                              stride);
  }
}

void multiply_panels(const double* left, const double* right, size_t width, size_t rows,
                     double* sums, size_t stride) {
  multiply_strip(left, right, 1, 0, width, rows, sums, stride);
}

void widen_range(const double* values, size_t count, Range& range) {
  constexpr size_t kAtOnce = 4;
  Doubles lows[kAtOnce], highs[kAtOnce];
  for (size_t v = 0; v < kAtOnce; ++v) {
    lows[v] = Doubles{} + range.low;
    highs[v] = Doubles{} + range.high;
  }
  const auto widen = [](auto& low, auto& high, auto least, auto most) {
    low = least < low ? least : low;
    high = most > high ? most : high;
  };
  size_t index = 0;
  for (; index + kAtOnce * kLanes <= count; index += kAtOnce * kLanes) {
    const Doubles* next = vectors(values + index);
    for (size_t v = 0; v < kAtOnce; ++v) widen(lows[v], highs[v], next[v], next[v]);
  }
  for (size_t v = 1; v < kAtOnce; ++v) widen(lows[0], highs[0], lows[v], highs[v]);
  for (size_t lane = 0; lane < kLanes; ++lane) {
    widen(range.low, range.high, lows[0][lane], highs[0][lane]);
  }
  for (; index < count; ++index) widen(range.low, range.high, values[index], values[index]);
}

void add_deviations(const double* values, const double* weights, size_t count, double unit,
                    double origin, double* sums) {
  Doubles lanes[kAcross];
  for (size_t v = 0; v < kAcross; ++v) lanes[v] = vectors(sums)[v];
  size_t index = 0;
  for (; index + kPanelWidth <= count; index += kPanelWidth) {
    for (size_t v = 0; v < kAcross; ++v) {
      const Doubles deviation = vectors(values + index)[v] * unit - origin;
      lanes[v] += weights != nullptr ? deviation * vectors(weights + index)[v] : deviation;
    }
  }
  for (size_t v = 0; v < kAcross; ++v) vectors(sums)[v] = lanes[v];
  for (; index < count; ++index) {
    sums[0] += (values[index] * unit - origin) * (weights != nullptr ? weights[index] : 1);
  }
}

void pack_panel(const PanelColumns& columns, const double* factors, size_t rows,
                double* __restrict panel) {
  for (size_t v = 0; v < kAcross; ++v) {
    const Doubles unit = vectors(columns.units)[v], origin = vectors(columns.origins)[v],
                  mean = vectors(columns.means)[v];
    const double* own[kLanes];
    for (size_t lane = 0; lane < kLanes; ++lane) own[lane] = columns.values[v * kLanes + lane];
    for (size_t row = 0; row < rows; ++row) {
      Doubles values;
      for (size_t lane = 0; lane < kLanes; ++lane) values[lane] = own[lane][row];
      values = values * unit - origin - mean;
      vectors(panel)[row * kAcross + v] = factors != nullptr ? values * factors[row] : values;
    }
  }
}

void pack_and_sum(const double* columns, size_t stride, const double* weights,
                  const StratifiedPanel& panel) {
  double* __restrict const values = panel.values;
  for (size_t row = 0; row < panel.rows; ++row) {
    for (size_t lane = 0; lane < kPanelWidth; ++lane) {
      values[row * kPanelWidth + lane] = columns[lane * stride + row];
    }
  }
  const std::uint32_t* const strata = panel.strata;
  Doubles* const sums = vectors(panel.by_stratum);
  for (size_t row = 0, rows = panel.rows; row < rows; ++row) {
    for (size_t j = 0; j < kAcross; ++j) {
      sums[strata[row] * kAcross + j] += weights[row] * vectors(values)[row * kAcross + j];
    }
  }
}

void centre_panel(const double* factors, const StratifiedPanel& panel) {
  const auto [values, rows, strata, means] = panel;
  for (size_t row = 0; row < rows; ++row) {
    for (size_t j = 0; j < kAcross; ++j) {
      Doubles& own = vectors(values)[row * kAcross + j];
      own = (own - vectors(means)[strata[row] * kAcross + j]) * factors[row];
    }
  }
}

void combine_panel(const double* panel, size_t rows, const double* matrix, double* sums) {
  for (size_t j = 0; j < kAcross; ++j) {
    Doubles factors[kPanelWidth];
    for (size_t i = 0; i < kPanelWidth; ++i) factors[i] = vectors(matrix)[i * kAcross + j];
    for (size_t row = 0; row < rows; ++row) {
      Doubles sum = vectors(sums)[row * kAcross + j];
      for (size_t i = 0; i < kPanelWidth; ++i) sum += panel[row * kPanelWidth + i] * factors[i];
      vectors(sums)[row * kAcross + j] = sum;
    }
  }
}

// Several vectors at a time, as each subtraction waits for the one before.
template <size_t Count = 6>
void subtract_rows(const PartialFactor& factor, size_t place, size_t first, double* out) {
  const size_t stride = factor.stride, rank = factor.rank;
  for (; first + Count * kLanes <= stride; first += Count * kLanes) {
    Doubles rest[Count];
    for (size_t v = 0; v < Count; ++v) rest[v] = vectors(out + first)[v];
    const double* row = factor.rows;
    for (size_t index = 0; index < rank; ++index, row += stride) {
      for (size_t v = 0; v < Count; ++v) rest[v] -= row[place] * vectors(row + first)[v];
    }
    for (size_t v = 0; v < Count; ++v) vectors(out + first)[v] = rest[v];
  }
  if constexpr (Count > 1) {
    if (first < stride) subtract_rows<Count - 1>(factor, place, first, out);
  }
}

void eliminate(const PartialFactor& factor, const double* whole, size_t place, size_t first,
               double* out) {
  first -= first % kLanes;
  const std::uint32_t* const terms = factor.terms;
  const size_t size = factor.size;
  for (size_t at = size - size % kLanes; at < factor.stride; at += kLanes) {
    *vectors(out + at) = Doubles{};
  }
#pragma GCC unroll 4
  for (size_t at = first; at < size; ++at) out[at] = whole[terms[at]];
  subtract_rows(factor, place, first, out);
}

// Forward substitution, for several vectors of candidates at once.
void partial_out(const FactoredFit& fit, size_t candidates, double* variances, double* covariances,
                 double* scratch) {
  constexpr size_t kAtOnce = 4;
  static_assert(kRowPadding % (kAtOnce * kLanes) == 0);
  Doubles* solved = vectors(scratch);
  for (size_t first = 0; first < candidates; first += kAtOnce * kLanes) {
    Doubles variance[kAtOnce], covariance[kAtOnce];
    for (size_t v = 0; v < kAtOnce; ++v) {
      variance[v] = Doubles{} + 1;
      covariance[v] = vectors(fit.rows[fit.size] + first)[v];
    }
    const double* lower = fit.lower;
    for (size_t i = 0; i < fit.size; lower += ++i) {
      Doubles rest[kAtOnce];
      for (size_t v = 0; v < kAtOnce; ++v) rest[v] = vectors(fit.rows[i] + first)[v];
      for (size_t j = 0; j < i; ++j) {
        for (size_t v = 0; v < kAtOnce; ++v) rest[v] -= lower[j] * solved[j * kAtOnce + v];
      }
      const double inverse_pivot = lower[i], projection = fit.projection[i];
      for (size_t v = 0; v < kAtOnce; ++v) {
        const Doubles entry = rest[v] * inverse_pivot;
        solved[i * kAtOnce + v] = entry;
        variance[v] -= entry * entry;
        covariance[v] -= entry * projection;
      }
    }
    for (size_t v = 0; v < kAtOnce; ++v) {
      vectors(variances + first)[v] = variance[v];
      vectors(covariances + first)[v] = covariance[v];
    }
  }
}

// With a fixed number of columns, which 0 is not, their picks stay in registers.
template <size_t kColumns>
void multiply_terms(const ListedRows& rows, const double* picks, Doubles* __restrict products,
                    double* total) {
  for (size_t v = 0; v < kAcross; ++v) {
    const Doubles* pick = vectors(picks) + v;
    Doubles sum = {};
    for (size_t index = 0; index < rows.row_count; ++index) {
      const size_t row = rows.rows[index];
      Doubles first = pick[0], second = pick[kAcross];
      for (size_t term = 0; term < (kColumns > 0 ? kColumns : rows.column_count); ++term) {
        const double value = rows.values[row * rows.stride + rows.columns[term]];
        first += value * pick[(2 * term + 2) * kAcross];
        second += value * pick[(2 * term + 3) * kAcross];
      }
      if (rows.weights != nullptr) first *= rows.weights[row];
      sum += products[index * kAcross + v] = first * second;
    }
    vectors(total)[v] += sum;
  }
}

// Finding several sums before any is stored spares the loads from waiting for the stores.
template <size_t kRows>
void add_by_state(const std::uint32_t* rows, const Doubles* products, const SumsByState* splits,
                  size_t split_count, size_t code_stride) {
  size_t at[kRows];
  Doubles added[kRows * kAcross];
  for (size_t i = 0; i < kRows; ++i) at[i] = rows[i] * code_stride;
  for (size_t i = 0; i < kRows * kAcross; ++i) added[i] = products[i];
  for (size_t split = 0; split < split_count; ++split) {
    Doubles* sums[kRows];
    for (size_t i = 0; i < kRows; ++i) {
      sums[i] = vectors(splits[split].sums) + splits[split].codes[at[i]] * kAcross;
    }
    for (size_t i = 0; i < kRows; ++i) {
      for (size_t v = 0; v < kAcross; ++v) sums[i][v] += added[i * kAcross + v];
    }
  }
}

void add_moments(const ListedRows& rows, const double* picks, const SumsByState* splits,
                 size_t split_count, size_t code_stride, double* total) {
  constexpr decltype(&multiply_terms<0>) kByColumns[] = {multiply_terms<0>, multiply_terms<1>,
                                                         multiply_terms<2>, multiply_terms<3>,
                                                         multiply_terms<4>};
  alignas(64) Doubles products[kMaxListedRows * kAcross];
  kByColumns[rows.column_count <= 4 ? rows.column_count : 0](rows, picks, products, total);
  const auto add = [&]<size_t kRows>(size_t index) {
    add_by_state<kRows>(rows.rows + index, products + index * kAcross, splits, split_count,
                        code_stride);
  };
  size_t index = split_count == 0 ? rows.row_count : 0;
  for (; index + 2 <= rows.row_count; index += 2) add.operator()<2>(index);
  for (; index < rows.row_count; ++index) add.operator()<1>(index);
}

// With a fixed number of columns, the sums stay in registers.
template <size_t kColumns, bool kWithOwn>
void add_some_products(const ListedRows& rows, size_t first, size_t done, double* sums) {
  Doubles sum = {}, squares = {}, products[kColumns] = {};
  for (size_t index = 0; index < rows.row_count; ++index) {
    const size_t row = rows.rows[index];
    const double* values = rows.values + row * rows.stride;
    const Doubles plain = *vectors(values + first);
    const Doubles weighted = rows.weights != nullptr ? plain * rows.weights[row] : plain;
    if (kWithOwn) sum += weighted;
    if (kWithOwn) squares += weighted * plain;
    for (size_t i = 0; i < kColumns; ++i) products[i] += weighted * values[rows.columns[done + i]];
  }
  *vectors(sums) += sum;
  *vectors(sums + kPanelWidth) += squares;
  for (size_t i = 0; i < kColumns; ++i)
    *vectors(sums + (2 + done + i) * kPanelWidth) += products[i];
}

void add_products(const ListedRows& rows, size_t first, double* sums) {
  constexpr decltype(&add_some_products<1, true>) kFirstPass[] = {
      add_some_products<1, true>, add_some_products<2, true>, add_some_products<3, true>,
      add_some_products<4, true>};
  const size_t at_once = rows.column_count < 4 ? rows.column_count : 4;
  for (size_t lane = 0; lane < kPanelWidth; lane += kLanes) {
    kFirstPass[at_once - 1](rows, first + lane, 0, sums + lane);
    for (size_t done = at_once; done < rows.column_count; ++done) {
      add_some_products<1, false>(rows, first + lane, done, sums + lane);
    }
  }
}

}  // namespace

namespace KERNEL_SET {
extern const GaussianKernels gaussian_kernels;
const GaussianKernels gaussian_kernels = {multiply_panels,       multiply_strip<double>,
                                          multiply_strip<float>, widen_range,
                                          add_deviations,        pack_panel,
                                          pack_and_sum,          centre_panel,
                                          combine_panel,         eliminate,
                                          partial_out,           add_moments,
                                          add_products};
}  // namespace KERNEL_SET

}  // namespace pgmkit::kernels
