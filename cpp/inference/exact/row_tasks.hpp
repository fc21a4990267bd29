// Shares a question's rows among threads, each with a pass of its own over one circuit.
#pragma once

#include <algorithm>
#include <atomic>
#include <optional>

#include "base/run.hpp"
#include "inference/exact/question.hpp"
#include "kernels/circuit_loops.hpp"
#include "math/wide.hpp"

namespace pgmkit::inference::exact {

class RowTasks {
 public:
  // For each row, a pass multiplies `terms` times and holds `numbers`.
  RowTasks(const Question& question, std::size_t terms, std::size_t numbers, double spare_bytes,
           bool has_vectors)
      : question_(question) {
    const auto room_for = [&](std::size_t lanes) {
      return spare_bytes /
             static_cast<double>(numbers * (lanes * sizeof(double) + sizeof(math::Wide)));
    };
    lanes_ = has_vectors && question.rows > 2 && room_for(kernels::kCircuitLanes) >= 1
                 ? kernels::kCircuitLanes
                 : 1;
    task_rows_ = lanes_ * (1 + kTermsPerTask / (terms * lanes_));
    max_passes_ = std::max(room_for(lanes_), 1.0);
  }

  // The rows that a pass must take at once: one, or kCircuitLanes.
  std::size_t lanes() const { return lanes_; }

  // Calls job(worker) on as many threads as there are work and room for.
  template <class Job>
  void spread(Worker worker, Job job) const {
    const std::size_t tasks = (question_.rows + task_rows_ - 1) / task_rows_;
    const auto threads = static_cast<double>(std::min(tasks, worker.thread_count()));
    worker.for_each(static_cast<std::size_t>(std::min(max_passes_, threads)),
                    [&](std::size_t, Worker own) { job(own); });
  }

  // Takes tasks until none is left. Rows that doubles cannot hold are done again in wide numbers.
  template <class Fast, class MakeWide>
  void take(Fast pass, MakeWide make_wide, Worker worker) {
    std::optional<decltype(make_wide())> wide;
    for (std::size_t first; (first = next_.fetch_add(task_rows_)) < question_.rows;) {
      const std::size_t end = std::min(first + task_rows_, question_.rows);
      for (std::size_t block = first; block < end; block += lanes_) {
        const std::size_t count = std::min(lanes_, end - block);
        if (pass.answer(block, count, worker)) continue;
        if (!wide) wide.emplace(make_wide());
        for (std::size_t row = block; row < block + count; ++row) wide->answer(row, 1, worker);
      }
      if (question_.rows_done) *question_.rows_done += end - first;
      if (end < question_.rows) worker.checkpoint();
    }
  }

 private:
  static constexpr std::size_t kTermsPerTask = 1 << 18;

  const Question& question_;
  std::size_t lanes_, task_rows_;
  double max_passes_;
  std::atomic<std::size_t> next_ = 0;
};

}  // namespace pgmkit::inference::exact
