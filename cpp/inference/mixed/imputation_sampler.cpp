#include "inference/mixed/imputation_sampler.hpp"

#include <algorithm>

#include "inference/mixed/slice_sampler.hpp"
#include "math/variates.hpp"

namespace pgmkit::inference::mixed {
namespace {

count::Axes distinct(count::Axes axes) {
  std::ranges::sort(axes);
  axes.erase(std::unique(axes.begin(), axes.end()), axes.end());
  return axes;
}

std::vector<Move> list_moves(const model::Network& network, const FilledRows& rows) {
  std::vector<count::Axes> children(network.size());
  for (std::size_t node = 0; node < network.size(); ++node) {
    for (const std::size_t member : network.family(node)) children[member].push_back(node);
  }
  std::vector<Move> moves;
  for (std::size_t node = 0; node < network.size(); ++node) {
    for (const std::size_t member : network.family(node)) {
      if (!rows.missing[node] || !rows.missing[member]) continue;
      count::Axes touched = children[node], columns;
      touched.insert(touched.end(), children[member].begin(), children[member].end());
      for (const std::size_t other : touched) {
        columns.insert(columns.end(), network.family(other).begin(), network.family(other).end());
      }
      std::erase_if(touched, [&](std::size_t other) { return other == node || other == member; });
      moves.push_back({distinct({member, node}), distinct(touched), distinct(columns)});
    }
  }
  return moves;
}

class Mover {
 public:
  Mover(const model::Network& network, const FilledRows& source)
      : network_(network), source_(source), rows_(network, source) {}

  void make(const Move& move, const std::vector<std::size_t>& chosen, Random random) {
    move_ = &move;
    random_ = random;
    rows_.pack(move, chosen);
    const std::size_t node = move.moved[0];
    if (move.moved.size() > 1 || move.children.empty()) {
      propose_from_parents();
    } else if (rows_.table.states[node] > 0) {
      draw_state(node);
    } else if (has_normal_blanket(node)) {
      draw_normal(node);
    } else {
      return move_by_slices(move, rows_, random_);
    }
    for (const std::size_t moved : move.moved) rows_.unpack(moved);
  }

 private:
  // A NaN, as from a predictor that overflows, is never accepted.
  bool accepts(double log_ratio) {
    return log_ratio >= 0 || random_.uniform() < std::exp(log_ratio);
  }

  // Exact without children. On an arc, it frees two missing values that nearly determine each
  // other.
  void propose_from_parents() {
    const Reals before = rows_.logs_of_children();
    std::vector<Reals> kept;
    for (const std::size_t node : move_->moved) {
      kept.push_back(rows_.values(node));
      rows_.draw(node, Random(random_.next()));
    }
    const Reals after = rows_.logs_of_children();
    for (std::size_t row = 0; row < rows_.size(); ++row) {
      const auto is_finite = [&](std::size_t node) {
        return std::isfinite(rows_.table.get(node, row));
      };
      if (accepts(after[row] - before[row]) && std::ranges::all_of(move_->moved, is_finite))
        continue;
      for (std::size_t place = 0; place < kept.size(); ++place) {
        rows_.table.set(move_->moved[place], row, kept[place][row]);
      }
    }
  }

  // Gibbs sampling, in one pass over the states: each replaces the choice by its share so far.
  void draw_state(std::size_t node) {
    Reals chosen = rows_.values(node), peaks(rows_.size(), kNever), totals(rows_.size());
    for (std::uint32_t state = 0; state < rows_.table.states[node]; ++state) {
      rows_.table.fill(node, 0, rows_.size(), state);
      const Reals logs = rows_.logs_of_blanket(node);
      for (std::size_t row = 0; row < rows_.size(); ++row) {
        if (!(logs[row] > kNever)) continue;
        const bool is_peak = logs[row] > peaks[row];
        const double ratio = state == 0 ? 0 : std::exp(-std::abs(logs[row] - peaks[row]));
        totals[row] = is_peak ? totals[row] * ratio + 1 : totals[row] + ratio;
        peaks[row] = std::max(peaks[row], logs[row]);
        const bool is_taken = random_.uniform() * totals[row] < (is_peak ? 1 : ratio);
        chosen[row] = is_taken ? state : chosen[row];
      }
    }
    for (std::size_t row = 0; row < rows_.size(); ++row) rows_.table.set(node, row, chosen[row]);
  }

  bool has_normal_blanket(std::size_t node) const {
    const auto is_normal = [&](std::size_t member) {
      return dynamic_cast<const model::NormalNode*>(&network_.distribution(member)) != nullptr;
    };
    return source_.spreads[node] > 0 && is_normal(node) &&
           std::ranges::all_of(move_->children, is_normal);
  }

  // Gibbs sampling. The log-density is a parabola, which three points determine.
  void draw_normal(std::size_t node) {
    const double step = source_.spreads[node] / 8;
    const Reals here = rows_.values(node);
    double* const numbers = rows_.numbers(node);
    const auto logs_at = [&](double shift) {
      for (std::size_t row = 0; row < rows_.size(); ++row) numbers[row] = here[row] + shift;
      return rows_.logs_of_blanket(node);
    };
    const Reals below = logs_at(-step), above = logs_at(step), middle = logs_at(0);
    math::Variates variates(Random(random_.next()));
    for (std::size_t row = 0; row < rows_.size(); ++row) {
      const double second_difference = 2 * middle[row] - below[row] - above[row];
      const double peak = here[row] + step * (above[row] - below[row]) / (2 * second_difference);
      const double drawn = peak + step / std::sqrt(second_difference) * variates.normal();
      if (std::isfinite(drawn)) numbers[row] = drawn;
    }
  }

  const model::Network& network_;
  const FilledRows& source_;
  PackedRows rows_;
  const Move* move_ = nullptr;
  Random random_{0};
};

}  // namespace

void redraw_missing(const model::Network& network, const FilledRows& rows, std::size_t sweeps,
                    std::uint64_t seed, Worker worker) {
  const std::vector<Move> moves = list_moves(network, rows);
  std::vector<std::optional<Mover>> movers(worker.thread_count());
  worker.for_each(count::block_count(rows.count), [&](std::size_t index, Worker inner) {
    std::optional<Mover>& mover = movers[inner.index()];
    if (!mover) mover.emplace(network, rows);
    const count::RowBlock block = count::row_block(index, rows.count);
    std::vector<std::vector<std::size_t>> chosen;
    std::vector<std::size_t> found(block.size);
    for (const Move& move : moves) {
      const bool *first = rows.missing[move.moved.front()], *last = rows.missing[move.moved.back()];
      std::size_t count = 0;
      for (std::size_t row = block.first; row < block.first + block.size; ++row) {
        found[count] = row;
        count += first[row] & last[row];
      }
      chosen.emplace_back(found.begin(), found.begin() + static_cast<std::ptrdiff_t>(count));
    }
    Random random(seed, index);
    for (std::size_t sweep = 0; sweep < sweeps; ++sweep) {
      for (std::size_t place = 0; place < moves.size(); ++place) {
        if (chosen[place].empty()) continue;
        inner.checkpoint();
        mover->make(moves[place], chosen[place], Random(random.next()));
      }
    }
  });
}

}  // namespace pgmkit::inference::mixed
