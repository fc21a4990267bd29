// A packed copy of the rows that one move concerns, so that nodes work on whole blocks.
#pragma once

#include "inference/mixed/imputation_sampler.hpp"
#include "inference/mixed/particles.hpp"

namespace pgmkit::inference::mixed {

// One node, or the two ends of an arc, to be redrawn in the rows that lack them.
struct Move {
  count::Axes moved;     // parent first
  count::Axes children;  // of those, and not among them
  count::Axes columns;   // of all their families
};

class PackedRows {
 public:
  PackedRows(const model::Network& network, const FilledRows& source);

  std::size_t room() const { return storage_[0].size(); }
  std::size_t size() const { return chosen_.size(); }
  // The source's row for each of these. One may be there several times.
  const std::vector<std::size_t>& chosen() const { return chosen_; }

  void pack(const Move& move, std::vector<std::size_t> chosen);
  void unpack(std::size_t node) const;
  void unpack(std::size_t node, std::size_t row) const {
    source_.table.set(node, chosen_[row], table.get(node, row));
  }

  Reals values(std::size_t node) const;
  double* numbers(std::size_t node) { return storage_[node].data(); }
  void draw(std::size_t node, Random random);
  // From a random place within any point mass.
  Reals normal_scores(std::size_t node, Random& random) const;
  void place_at_scores(std::size_t node, const Reals& scores);

  Reals logs_of_children() const;
  Reals logs_of_blanket(std::size_t node) const;

  Table table;

 private:
  template <class Use>
  void with_columns(std::size_t node, Use use) const;
  void add_logs(std::size_t node, Reals& totals) const;

  const model::Network& network_;
  const FilledRows& source_;
  std::vector<Reals> storage_;
  std::vector<std::uint32_t> groups_;
  model::Rows rows_;
  const Move* move_ = nullptr;
  std::vector<std::size_t> chosen_;
};

}  // namespace pgmkit::inference::mixed
