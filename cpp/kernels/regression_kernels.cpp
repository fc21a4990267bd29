// Compiled once for each instruction set, under the same rules as kernels.cpp.
#include "kernels/regression_kernels.hpp"

#include "kernels/exponential.hpp"
#include "kernels/unaligned.hpp"

namespace pgmkit::kernels {
namespace {

using std::size_t;

typedef double Reals __attribute__((vector_size(KERNEL_VECTOR_BYTES)));
typedef std::uint64_t Bits __attribute__((vector_size(KERNEL_VECTOR_BYTES)));
constexpr size_t kLanes = sizeof(Reals) / sizeof(double);

Reals at(const double* values) { return load<Reals>(values); }
Reals all(double value) { return value - Reals{}; }
Reals larger(Reals first, Reals second) { return first > second ? first : second; }
Reals smaller(Reals first, Reals second) { return first < second ? first : second; }

// By halves, so that the additions need not wait for each other.
double total(Reals v) {
#if KERNEL_VECTOR_BYTES == 64
  v += Reals{v[4], v[5], v[6], v[7], v[0], v[1], v[2], v[3]};
  v += Reals{v[2], v[3], v[0], v[1], v[6], v[7], v[4], v[5]};
#elif KERNEL_VECTOR_BYTES == 32
  v += Reals{v[2], v[3], v[0], v[1]};
#endif
  return v[0] + v[1];
}

void exponentiate(double* values, size_t rows) {
  for (size_t row = 0; row < rows; row += kLanes) {
    store(values + row, bounded_exponential(at(values + row)));
  }
}

// Of positive normal numbers, by the series of atanh for a mantissa near one.
Reals logarithm(Reals x) {
  constexpr std::uint64_t kOne = 0x3ff0000000000000, kRootHalf = 0x3fe6a09e667f3bcd;
  const Bits exponent = (reinterpret_cast<Bits>(x) + (kOne - kRootHalf)) >> 52;
  const auto mantissa =
      reinterpret_cast<Reals>(reinterpret_cast<Bits>(x) - (exponent << 52) + kOne);
  const Reals twos =
      reinterpret_cast<Reals>(exponent + reinterpret_cast<Bits>(all(kRounder))) - (kRounder + 1023);
  const Reals ratio = (mantissa - 1) / (mantissa + 1), square = ratio * ratio;
  const Reals fourth = square * square;
  Reals series = {};
  for (int power = 17; power > 0; power -= 4) {
    series = series * fourth + (2.0 / power + 2.0 / (power + 2) * square);
  }
  return twos * (kLn2High + kLn2Low) + ratio * series;
}

void take_logarithms(double* values, size_t rows) {
  constexpr double kInfinity = __builtin_inf(), kLift = 0x1p54,
                   kLogLift = 54 * (kLn2High + kLn2Low);
  for (size_t row = 0; row < rows; row += kLanes) {
    const Reals x = at(values + row);
    const auto is_subnormal = x < 0x1p-1022;
    Reals logs = logarithm(is_subnormal ? x * kLift : x);
    logs = is_subnormal ? logs - kLogLift : logs;
    store(values + row, x == 0 ? all(-kInfinity) : x < kInfinity ? logs : x);
  }
}

// The values are from 1 to 1,024. Where weights are equal or zero, a product needs only one
// logarithm.
Reals weighted_logarithms(const double* weights, const double* values, size_t rows) {
  constexpr size_t kRun = 32 * kLanes;
  Reals sum = {};
  for (size_t first = 0; first < rows; first += kRun) {
    const size_t end = first + kRun < rows ? first + kRun : rows;
    const Reals common = at(weights + first);
    Reals product = all(1);
    Bits differences = {};
    for (size_t row = first; row < end; row += kLanes) {
      const Reals weight = at(weights + row);
      product *= weight == 0 ? all(1) : at(values + row);
      differences |= reinterpret_cast<Bits>((weight == 0 ? common : weight) != common);
    }
    if (total(reinterpret_cast<Reals>(differences)) == 0) {
      sum += common * logarithm(product);
      continue;
    }
    for (size_t row = first; row < end; row += kLanes) {
      sum += at(weights + row) * logarithm(at(values + row));
    }
  }
  return sum;
}

void indicate(const std::uint16_t* codes, std::uint16_t state, size_t rows, double* indicators) {
  for (size_t row = 0; row < rows; ++row) indicators[row] = static_cast<int>(codes[row] == state);
}

void predict(const double* const* columns, const double* coefficients, size_t count, double offset,
             size_t rows, double* predictors) {
  for (size_t row = 0; row < rows; row += kRealLanes) {
    Reals sums[kRealLanes / kLanes];
    for (Reals& sum : sums) sum = all(offset);
    for (size_t term = 0; term < count; ++term) {
      for (size_t part = 0; part < kRealLanes / kLanes; ++part) {
        sums[part] += coefficients[term] * at(columns[term] + row + part * kLanes);
      }
    }
    for (size_t part = 0; part < kRealLanes / kLanes; ++part) {
      store(predictors + row + part * kLanes, sums[part]);
    }
  }
}

double respond_poisson(const ResponseBlock block) {
  const double* observed = block.observed[0];
  for (size_t row = 0; row < block.rows; row += kLanes) {
    store(block.residuals + row, at(observed + row) * at(block.means + row));
  }
  exponentiate(block.means, block.rows);
  Reals sum = {};
  for (size_t row = 0; row < block.rows; row += kLanes) {
    const Reals weight = at(block.weights + row), mean = at(block.means + row);
    sum += weight * (at(block.residuals + row) - mean);
    store(block.residuals + row, weight * (at(observed + row) - mean));
  }
  return total(sum);
}

// The softmax of two states, with one exponential instead of two.
double respond_logistic(const ResponseBlock block) {
  const double* observed = block.observed[0];
  double* baseline = block.means + kRegressionRows;
  double normalisers[kRegressionRows];
  Reals sum = {};
  for (size_t row = 0; row < block.rows; row += kLanes) {
    const Reals predictor = at(block.means + row);
    store(baseline + row, smaller(predictor, -predictor));
    sum += at(block.weights + row) * (at(observed + row) * predictor - larger(predictor, Reals{}));
  }
  exponentiate(baseline, block.rows);
  for (size_t row = 0; row < block.rows; row += kLanes) {
    const Reals odds = at(baseline + row), likelier = 1 / (1 + odds), rarer = odds * likelier;
    const auto is_likely = at(block.means + row) > 0;
    const Reals yes = is_likely ? likelier : rarer, no = is_likely ? rarer : likelier;
    const Reals share = at(observed + row);
    store(normalisers + row, 1 + odds);
    store(block.means + row, yes);
    store(baseline + row, no);
    store(block.residuals + row, at(block.weights + row) * (share * no - (1 - share) * yes));
  }
  return total(sum - weighted_logarithms(block.weights, normalisers, block.rows));
}

double respond_softmax(const ResponseBlock block) {
  const size_t equations = block.equations;
  const auto place = [&](size_t state, size_t row) {
    return block.means + state * kRegressionRows + row;
  };
  const auto mean = [&](size_t state, size_t row) { return at(place(state, row)); };
  double normalisers[kRegressionRows];
  Reals sum = {};
  for (size_t row = 0; row < block.rows; row += kLanes) {
    Reals largest = {}, chosen = {};
    for (size_t state = 0; state < equations; ++state) {
      largest = larger(largest, mean(state, row));
      chosen += at(block.observed[state] + row) * mean(state, row);
    }
    for (size_t state = 0; state < equations; ++state) {
      store(place(state, row), mean(state, row) - largest);
    }
    store(place(equations, row), -largest);
    sum += at(block.weights + row) * (chosen - largest);
  }
  for (size_t state = 0; state <= equations; ++state) {
    exponentiate(block.means + state * kRegressionRows, block.rows);
  }
  for (size_t row = 0; row < block.rows; row += kLanes) {
    Reals normaliser = {};
    for (size_t state = 0; state <= equations; ++state) normaliser += mean(state, row);
    store(normalisers + row, normaliser);
    const Reals inverse = 1 / normaliser;
    for (size_t state = 0; state <= equations; ++state) {
      store(place(state, row), mean(state, row) * inverse);
    }
    for (size_t state = 0; state < equations; ++state) {
      store(block.residuals + state * kRegressionRows + row,
            at(block.weights + row) * (at(block.observed[state] + row) - mean(state, row)));
    }
  }
  return total(sum - weighted_logarithms(block.weights, normalisers, block.rows));
}

double respond_normal(const ResponseBlock block) {
  Reals sum = {};
  for (size_t row = 0; row < block.rows; row += kLanes) {
    const Reals residual = at(block.observed[0] + row) - at(block.means + row);
    const Reals weighted = at(block.weights + row) * residual;
    sum -= weighted * residual;
    store(block.residuals + row, weighted);
    store(block.means + row, all(1));
  }
  return total(sum) / 2;
}

double respond(const ResponseBlock& block) {
  if (block.link == Link::identity) return respond_normal(block);
  if (block.link == Link::log) return respond_poisson(block);
  return block.equations == 1 ? respond_logistic(block) : respond_softmax(block);
}

// Each row's weight times its mean in one equation times a factor.
template <class Factor>
void scale_means(const ResponseBlock& block, size_t equation, double* out, Factor factor) {
  const double *weights = block.weights, *means = block.means + equation * kRegressionRows;
  for (size_t row = 0, rows = block.rows; row < rows; row += kLanes) {
    store(out + row, at(weights + row) * at(means + row) * factor(row));
  }
}

void covary(const ResponseBlock& block, size_t first, size_t second, const double* thirds,
            const double* fourths, double* covariances) {
  const double* other = block.means + second * kRegressionRows;
  const double* baseline = block.means + block.equations * kRegressionRows;
  const auto fill = [&](auto factor) { scale_means(block, first, covariances, factor); };
  if (block.link != Link::logit) {
    if (thirds == nullptr) return fill([](size_t) { return 1.0; });
    return fill([=](size_t row) { return 1 + at(thirds + row) + at(fourths + row); });
  }
  const double same = first == second;
  const auto fill_with = [&](auto plain) {
    if (thirds == nullptr) return fill(plain);
    fill([=](size_t row) {
      const Reals rest = at(baseline + row), mean = at(other + row);
      const Reals fourth = same * (2 * rest - 1) - (6 * rest - 2) * mean;
      return plain(row) +
             rest * (at(thirds + row) * (same - 2 * mean) + at(fourths + row) * fourth);
    });
  };
  if (block.equations == 1) return fill_with([=](size_t row) { return at(baseline + row); });
  fill_with([=](size_t row) { return same - at(other + row); });
}

void covary_with_offset(const ResponseBlock& block, size_t equation, int order,
                        double* covariances) {
  if (block.link != Link::logit) {
    return scale_means(block, equation, covariances, [](size_t) { return 1.0; });
  }
  const double* baseline = block.means + block.equations * kRegressionRows;
  scale_means(block, equation, covariances, [=](size_t row) {
    const Reals rest = at(baseline + row);
    return order == 0 ? rest : rest * (order == 1 ? 2 * rest - 1 : 1 - 6 * rest * (1 - rest));
  });
}

OffsetDerivatives differentiate_offset(Link link, const double* weights, const double* observed,
                                       const double* odds, size_t rows, double factor) {
  Reals gradient = {}, information = {}, third = {}, fourth = {};
  for (size_t row = 0; row < rows; row += kLanes) {
    const Reals weight = at(weights + row), share = at(observed + row);
    const Reals moved = at(odds + row) * factor;
    if (link == Link::log) {
      gradient += weight * (share - moved);
      fourth = third = information += weight * moved;
      continue;
    }
    const Reals no = 1 / (1 + moved), yes = moved * no, variance = no * yes;
    const Reals weighted = weight * variance;
    gradient += weight * (share * no - (1 - share) * yes);
    information += weighted;
    third += weighted * (no - yes);
    fourth += weighted * (1 - 6 * variance);
  }
  return {total(gradient), total(information), total(third), total(fourth)};
}

constexpr size_t kProductsAtOnce = 8;

template <size_t Count = kProductsAtOnce>
void add_products(const double* weights, const double* column, const double* const* others,
                  size_t count, size_t rows, double* sums) {
  for (; count >= Count; count -= Count, others += Count, sums += Count) {
    Reals products[Count] = {};
    for (size_t row = 0; row < rows; row += kLanes) {
      const Reals weighted = at(weights + row) * at(column + row);
      for (size_t index = 0; index < Count; ++index) {
        products[index] += weighted * at(others[index] + row);
      }
    }
    for (size_t index = 0; index < Count; ++index) sums[index] += total(products[index]);
  }
  if constexpr (Count > 1) {
    if (count > 0) add_products<Count - 1>(weights, column, others, count, rows, sums);
  }
}

template <size_t Count = kProductsAtOnce>
void add_segment_sums(const double* weights, const double* const* columns, size_t count,
                      const Segment* segments, size_t segment_count, double* sums, size_t stride) {
  for (; count >= Count; count -= Count, columns += Count, sums += Count * stride) {
    for (size_t segment = 0; segment < segment_count; ++segment) {
      const auto [group, first, rows] = segments[segment];
      Reals products[Count] = {};
      for (size_t row = first; row < first + rows; row += kLanes) {
        for (size_t index = 0; index < Count; ++index) {
          products[index] += at(weights + row) * at(columns[index] + row);
        }
      }
      for (size_t index = 0; index < Count; ++index) {
        sums[index * stride + group] += total(products[index]);
      }
    }
  }
  if constexpr (Count > 1) {
    if (count > 0) {
      add_segment_sums<Count - 1>(weights, columns, count, segments, segment_count, sums, stride);
    }
  }
}

}  // namespace

namespace KERNEL_SET {
extern const RegressionKernels regression_kernels;
const RegressionKernels regression_kernels = {indicate,
                                              predict,
                                              respond,
                                              covary,
                                              covary_with_offset,
                                              differentiate_offset,
                                              add_products<>,
                                              add_segment_sums<>,
                                              exponentiate,
                                              take_logarithms};
}  // namespace KERNEL_SET

}  // namespace pgmkit::kernels
