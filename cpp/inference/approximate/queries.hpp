// What can be asked of a model, for one question or for many rows at once.
#pragma once

#include <atomic>

#include "inference/approximate/model.hpp"

namespace pgmkit::inference::approximate {

struct Job {
  const Model& model;
  const Questions& questions;
  std::uint64_t seed;
  std::size_t samples;
  std::atomic<std::size_t>& rows_done;
};

// A joint distribution to estimate, over categorical variables alone or over numbers alone.
struct Target {
  NodeSet variables;
  std::size_t width;        // of a row of the arrays below, which is laid out as a slot is
  double *values, *errors;  // these start at zero
  // For numbers, one of these may be wanted too.
  std::span<NumberDistribution> distributions = {};  // of each, for a lone question
  std::span<const double> levels = {};               // of a lone number
  double* quantiles = nullptr;                       // rows by levels
};

std::size_t slot_width(const States& states, const NodeSet& variables);

// Without targets, this estimates the probability of the evidence. A row's result depends on its
// values and the seed, and not on its position.
std::vector<Finding> estimate(const Job& job, std::span<const Target> targets, Worker worker);

// Fills `copies` successive rows of the table for each question, with its missing values drawn
// afresh.
std::vector<Finding> complete(const Job& job, std::size_t copies, const Table& table,
                              Worker worker);

// Fills a row of the table for each question, with the most probable values that can be found.
std::vector<Finding> find_modes(const Job& job, const Table& table, Worker worker);

}  // namespace pgmkit::inference::approximate
