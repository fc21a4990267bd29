// The vector loops of boosted oblivious trees. Every instruction set rounds alike.
#pragma once

#include <cstddef>
#include <cstdint>

namespace pgmkit::kernels {

// Trees are evaluated on so many rows at a time.
inline constexpr std::size_t kTreeRows = 128;
// A leaf holds 2, 4, 8, 16 or 32 outputs.
inline constexpr std::size_t kMaxTreeOutputs = 32;
// The histogram of a bin is padded to a multiple of so many (gradient, Hessian) pairs.
inline constexpr std::size_t kHistogramPadding = 16;

// Holds in the rows where the feature is above the value, or else equals it.
struct TreeSplit {
  double value;
  std::uint32_t feature;
  bool is_equality;
};

// In an oblivious tree all nodes of a level share one split, which gives one bit of the leaf.
struct TreesView {
  std::size_t count, outputs;
  const std::uint8_t* depths;
  const TreeSplit* splits;
  const float* leaves;
};

struct TreeRows {
  std::size_t count;
  const double* features;      // each has room for kTreeRows values
  const std::uint8_t* varies;  // by feature; if not, only its first value is read
};

// What tilting does to one class in kTiltedRows rows.
inline constexpr std::size_t kTiltedRows = 8;
struct TiltedClass {
  double factors[kTiltedRows];
  double ends[kTiltedRows];    // the logistic distribution function at the class's upper edge
  double masses[kTiltedRows];  // tilted, of this class and those below it
};

// The arrays have room for a multiple of kTiltedRows rows.
struct TiltRows {
  std::size_t count, classes, outputs;
  const double* edges;  // between the classes
  const double *locations, *inverse_scales;
  const float* log_factors;  // by row and output
};

struct HistogramRows {
  const std::uint32_t* listed;  // the rows to add
  std::size_t count, features, outputs;
  const std::uint16_t* bins;  // by row and feature, numbered through all features
  const std::uint8_t* leaves;
  const float* derivatives;  // by row and output, a gradient and a Hessian
};

struct Histograms {
  std::size_t bins, pairs, outputs;
  const float* sums;  // `pairs` for each bin, by leaf and output
};

struct SoftmaxRows {
  std::size_t count, outputs;
  const std::uint8_t* observed;
  const float* weights;
  float* probabilities;  // by row and output
  float* derivatives;
};

struct BoostingKernels {
  // Adds each row's leaves to `sums`, by row and output. It has room for whole vectors of rows.
  void (*add_trees)(const TreesView& trees, const TreeRows& rows, float* sums);

  // Writes every class for the first kTiltedRows rows, then for the next, and so on.
  void (*tilt_classes)(const TiltRows& rows, TiltedClass* classes);

  // Adds the rows' derivatives to `sums`: `pairs` for each bin, by leaf and output.
  void (*add_histograms)(const HistogramRows& rows, std::size_t pairs, float* sums);

  // Each of `leaves` leaves has been split, and `sums` has one of its halves. That is the later one
  // where `has_later` says so. This finds the other half from the sums `before` the split.
  void (*subtract_histograms)(const Histograms& before, std::size_t leaves,
                              const std::uint8_t* has_later, std::size_t pairs, float* sums);

  // For each of a feature's bins, the sum of G^2 / (H + ridge) over both sides of its split.
  // `scratch` has room for two bins.
  void (*rate_splits)(const float* sums, std::size_t bins, std::size_t pairs, bool is_equality,
                      const float* ridges, float* scratch, float* ratings);

  // Multiplies each row's probabilities by its leaf's factors, and renews its derivatives.
  void (*tilt)(const SoftmaxRows& rows, const std::uint8_t* leaves, const float* factors);
};

}  // namespace pgmkit::kernels
