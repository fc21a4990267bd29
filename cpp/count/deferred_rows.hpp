// Cross-products less those of a few rows, of which each row is worked out when first asked for.
// So a knock-out costs memory for the parents that its gene tries, and not for all pairs of genes.
#pragma once

#include <atomic>
#include <cstddef>
#include <memory>
#include <mutex>
#include <vector>

namespace pgmkit::count {

// Safe to read from all of a run's threads.
class DeferredRows {
 public:
  // `whole` is a borrowed square of `terms` rows. It and `removed` have rows of `stride` entries.
  DeferredRows(const double* whole, std::vector<double> removed, std::size_t terms,
               std::size_t stride);

  // What is left of each term's own product, before any rescaling.
  std::vector<double> diagonal() const;

  // Scales each term and replaces the diagonal. No row may have been read yet.
  void rescale(const std::vector<double>& factors, std::vector<double> diagonal);

  const double* row(std::size_t term);

 private:
  const double* whole_;
  const std::vector<double> removed_;
  const std::size_t stride_;
  std::vector<double> factors_, diagonal_;
  std::vector<std::atomic<const double*>> rows_;
  std::mutex mutex_;
  std::vector<std::unique_ptr<double[]>> storage_;
};

}  // namespace pgmkit::count
