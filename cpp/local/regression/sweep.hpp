// The log-likelihood of a logistic, softmax or Poisson regression and its derivatives, in one pass.
#pragma once

#include <cstddef>
#include <span>
#include <vector>

#include "local/regression/design.hpp"
#include "local/regression/effort.hpp"
#include "local/regression/newton.hpp"

namespace pgmkit::local::regression {

// The rows of group g run from entry g up to entry g + 1.
using GroupStarts = std::span<const std::size_t>;

// Of a block of rows.
void list_segments(GroupStarts starts, std::size_t first, std::size_t rows,
                   std::vector<kernels::Segment>& segments);

// Some consecutive groups. Each has an offset, which is added to every equation.
struct GroupBatch {
  static constexpr std::size_t kMaxGroups = 256;

  GroupStarts starts;
  const double* offsets;
  int orders = 1;  // of the pulls, up to 3; with none, only the value is found
  // By group, the multiples of its Hessian's first two derivatives by the offset to add to it.
  const double *thirds = nullptr, *fourths = nullptr;

  std::size_t size() const { return starts.size() - 1; }
};

// Coefficients are listed equation by equation. The log-likelihood leaves out factorials.
class Sweep {
 public:
  // Terms from `fitted_terms` on are candidates: they have no coefficients, only derivatives.
  Sweep(const Sample& sample, std::size_t fitted_terms, Effort& effort);

  const kernels::RegressionKernels& loops() const { return *sample_.kernels; }

  // Reads one block of rows in `stride`.
  void run(std::span<const double> coefficients, std::size_t stride = 1);

  // With groups, a run is `clear` and then `add` for each batch.
  void clear();
  void add(std::span<const double> coefficients, const GroupBatch& batch);

  double value() const { return value_; }
  // In the fitted terms and the given range of candidates, which must belong to one variable.
  Expansion expansion(std::size_t first_candidate = 0, std::size_t candidates = 0) const;

  // For each of those coefficients, its entry in the Hessian with the offset of each group of the
  // last batch, differentiated `order` times by that offset. Zeros pad the groups.
  std::vector<const double*> pulls(int order, std::size_t first_candidate = 0,
                                   std::size_t candidates = 0) const;
  // The Hessian in such an offset.
  double information(std::size_t group) const;

  // For each row of the batch, the sums over the equations of the predictor's exponential and of
  // the response.
  void write_odds(std::span<const double> coefficients, const GroupBatch& batch, double* odds,
                  double* observed);

 private:
  kernels::ResponseBlock predict_block(std::span<const double> coefficients, std::size_t first,
                                       std::size_t end);
  template <class Visit>
  void for_each_block(std::span<const double> coefficients, const GroupBatch& batch, Visit visit);
  const double* spread(const double* by_group, double* by_row) const;
  void add_derivatives(const kernels::ResponseBlock& block, const double* thirds,
                       const double* fourths);
  void add_pulls(const kernels::ResponseBlock& block, int orders);
  void add_work(std::size_t rows, std::size_t per_row);
  std::size_t products_at(std::size_t later, std::size_t earlier, std::size_t term) const;
  std::size_t pulls_at(int order, std::size_t equation, std::size_t term) const;
  math::Matrix hessian(std::size_t first_candidate, std::size_t candidates) const;

  const Sample& sample_;
  const std::size_t fitted_, terms_, equations_;
  Effort& effort_;

  math::Vector buffer_;
  double *means_, *residuals_, *covariances_, *thirds_, *fourths_, *indicators_;
  std::vector<const double*> columns_;  // the terms, then the responses
  std::vector<const double*> partners_;

  double value_ = 0;
  math::Vector gradient_;  // equations by terms
  // For each pair of equations and term: the products with the fitted terms up to it.
  // A candidate's list ends with its own square.
  math::Vector products_;

  std::vector<kernels::Segment> segments_;
  std::size_t padded_groups_ = 0;
  math::Vector pulls_;
};

}  // namespace pgmkit::local::regression
