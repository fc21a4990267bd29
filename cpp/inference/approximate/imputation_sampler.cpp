#include "inference/approximate/imputation_sampler.hpp"

#include <algorithm>

#include "math/variates.hpp"

namespace pgmkit::inference::approximate {
namespace {

using Reals = std::vector<double>;

// One node, or the two ends of an arc, to be redrawn in the rows that lack them.
struct Move {
  count::Axes moved;     // parent first
  count::Axes children;  // of those, and not among them
  count::Axes columns;   // of all their families
};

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

// Makes moves on a packed copy of the rows that they concern, so that nodes work on whole blocks.
class Mover {
 public:
  Mover(const model::Network& network, const FilledRows& source)
      : network_(network),
        source_(source),
        storage_(network.size(), Reals(std::min(count::kBlockRows, source.count))),
        groups_(count::kBlockRows),
        table_{source.table.states, {}},
        rows_{{}, source.groups ? groups_.data() : nullptr} {
    for (std::size_t node = 0; node < network.size(); ++node) {
      table_.columns.push_back(storage_[node].data());
      rows_.columns.push_back({storage_[node].data(), table_.states[node]});
    }
  }

  void make(const Move& move, std::span<const std::size_t> chosen, Random random) {
    move_ = &move;
    chosen_ = chosen;
    block_ = {0, chosen.size()};
    random_ = random;
    for (const std::size_t node : move.columns) {
      with_columns(node, [&](const auto* all, auto* packed) {
        for (const std::size_t row : chosen) *packed++ = all[row];
      });
    }
    for (std::size_t row = 0; source_.groups && row < block_.size; ++row) {
      groups_[row] = source_.groups[chosen[row]];
    }
    const std::size_t node = move.moved[0];
    if (move.moved.size() > 1 || move.children.empty()) {
      propose_from_parents();
    } else if (table_.states[node] > 0) {
      draw_state(node);
    } else if (has_normal_blanket(node)) {
      move_by_parabola(node);
    } else {
      propose_from_parents();
      network_.distribution(node).is_count() ? step_count(node) : propose_from_parabola(node);
    }
    for (const std::size_t moved : move.moved) {
      with_columns(moved, [&](auto* all, const auto* packed) {
        for (const std::size_t row : chosen) all[row] = *packed++;
      });
    }
  }

 private:
  // Calls use(the source's column, the packed one), with pointers of the right type.
  template <class Use>
  void with_columns(std::size_t node, Use use) const {
    const auto use_as = [&]<class Value>(const Value*) {
      use(static_cast<Value*>(source_.table.columns[node]),
          static_cast<Value*>(table_.columns[node]));
    };
    if (table_.states[node] == 0) return use_as(storage_[node].data());
    rows_.columns[node].visit(use_as);
  }

  Reals values(std::size_t node) const {
    Reals found(block_.size);
    with_columns(node, [&](auto*, auto* packed) { std::copy_n(packed, block_.size, &found[0]); });
    return found;
  }

  void add_logs(std::size_t node, Reals& totals) const {
    network_.distribution(node).add_log_probabilities(rows_, network_.family(node), block_,
                                                      totals.data());
  }

  Reals logs_of_children() const {
    Reals totals(block_.size), before;
    for (const std::size_t child : move_->children) {
      const bool* const is_set = source_.set[child];
      if (is_set) before = totals;
      add_logs(child, totals);
      for (std::size_t row = 0; is_set && row < block_.size; ++row) {
        if (is_set[chosen_[row]]) totals[row] = before[row];
      }
    }
    return totals;
  }

  Reals logs_of_blanket(std::size_t node) const {
    Reals totals = logs_of_children();
    add_logs(node, totals);
    return totals;
  }

  // A NaN, as from a predictor that overflows, is never accepted.
  bool accepts(double log_ratio) {
    return log_ratio >= 0 || random_.uniform() < std::exp(log_ratio);
  }

  // Exact without children. On an arc, it frees two missing values that nearly determine each
  // other.
  void propose_from_parents() {
    const Reals before = logs_of_children();
    std::vector<Reals> kept;
    for (const std::size_t node : move_->moved) {
      kept.push_back(values(node));
      network_.distribution(node).draw(rows_, network_.family(node), block_, Random(random_.next()),
                                       table_.columns[node]);
    }
    const Reals after = logs_of_children();
    for (std::size_t row = 0; row < block_.size; ++row) {
      const auto is_finite = [&](std::size_t node) { return std::isfinite(table_.get(node, row)); };
      if (accepts(after[row] - before[row]) && std::ranges::all_of(move_->moved, is_finite))
        continue;
      for (std::size_t place = 0; place < kept.size(); ++place) {
        table_.set(move_->moved[place], row, kept[place][row]);
      }
    }
  }

  // Gibbs sampling, in one pass over the states: each replaces the choice by its share so far.
  void draw_state(std::size_t node) {
    Reals chosen = values(node), peaks(block_.size, kNever), totals(block_.size);
    for (std::uint32_t state = 0; state < table_.states[node]; ++state) {
      table_.fill(node, 0, block_.size, state);
      const Reals logs = logs_of_blanket(node);
      for (std::size_t row = 0; row < block_.size; ++row) {
        if (!(logs[row] > kNever)) continue;
        const bool is_peak = logs[row] > peaks[row];
        const double ratio = state == 0 ? 0 : std::exp(-std::abs(logs[row] - peaks[row]));
        totals[row] = is_peak ? totals[row] * ratio + 1 : totals[row] + ratio;
        peaks[row] = std::max(peaks[row], logs[row]);
        const bool is_taken = random_.uniform() * totals[row] < (is_peak ? 1 : ratio);
        chosen[row] = is_taken ? state : chosen[row];
      }
    }
    for (std::size_t row = 0; row < block_.size; ++row) table_.set(node, row, chosen[row]);
  }

  struct Parabola {
    double log_here, peak, sd;

    double log_density(double value) const {
      return -std::log(sd) - (value - peak) * (value - peak) / (2 * sd * sd);
    }
  };

  // The normal density with the log's slope and curvature at each row's value.
  std::vector<Parabola> fit_parabolas(std::size_t node) {
    const double step = source_.spreads[node] / 8;
    const Reals here = values(node);
    const auto logs_at = [&](double shift) {
      for (std::size_t row = 0; row < block_.size; ++row) storage_[node][row] = here[row] + shift;
      return logs_of_blanket(node);
    };
    const Reals below = logs_at(-step), above = logs_at(step), middle = logs_at(0);
    std::vector<Parabola> found(block_.size);
    for (std::size_t row = 0; row < block_.size; ++row) {
      const double second_difference = 2 * middle[row] - below[row] - above[row];
      found[row] = {middle[row],
                    here[row] + step * (above[row] - below[row]) / (2 * second_difference),
                    step / std::sqrt(second_difference)};
    }
    return found;
  }

  // If so, the parabola is exact, and a draw from it is Gibbs sampling.
  bool has_normal_blanket(std::size_t node) const {
    const auto is_normal = [&](std::size_t member) {
      return table_.states[member] == 0 && !network_.distribution(member).is_count();
    };
    return source_.spreads[node] > 0 && is_normal(node) &&
           std::ranges::all_of(move_->children, is_normal);
  }

  // Returns the parabolas that the new values were drawn from.
  std::vector<Parabola> move_by_parabola(std::size_t node) {
    std::vector<Parabola> out = fit_parabolas(node);
    math::Variates variates(Random(random_.next()));
    Reals& numbers = storage_[node];
    for (std::size_t row = 0; row < block_.size; ++row) {
      const double proposed = out[row].peak + out[row].sd * variates.normal();
      if (std::isfinite(proposed)) numbers[row] = proposed;
    }
    return out;
  }

  // Metropolis-Hastings.
  void propose_from_parabola(std::size_t node) {
    const Reals kept = values(node);
    const std::vector<Parabola> out = move_by_parabola(node), back = fit_parabolas(node);
    Reals& numbers = storage_[node];
    for (std::size_t row = 0; row < block_.size; ++row) {
      if (!accepts(back[row].log_here + back[row].log_density(kept[row]) - out[row].log_here -
                   out[row].log_density(numbers[row]))) {
        numbers[row] = kept[row];
      }
    }
  }

  // Symmetric steps, from the column's spread down to one.
  void step_count(std::size_t node) {
    Reals before = logs_of_blanket(node);
    Reals& counts = storage_[node];
    for (double reach = 2 * source_.spreads[node] + 1; reach >= 1; reach /= 3) {
      const Reals kept = values(node);
      for (std::size_t row = 0; row < block_.size; ++row) {
        const double step = std::ceil(reach * random_.uniform());
        const double proposed = kept[row] + (random_.next() & 1 ? step : -step);
        if (proposed >= 0) counts[row] = proposed;
      }
      const Reals after = logs_of_blanket(node);
      for (std::size_t row = 0; row < block_.size; ++row) {
        if (accepts(after[row] - before[row])) {
          before[row] = after[row];
        } else {
          counts[row] = kept[row];
        }
      }
    }
  }

  const model::Network& network_;
  const FilledRows& source_;
  std::vector<Reals> storage_;
  std::vector<std::uint32_t> groups_;
  Table table_;
  model::Rows rows_;
  const Move* move_ = nullptr;
  std::span<const std::size_t> chosen_;
  count::RowBlock block_{};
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

}  // namespace pgmkit::inference::approximate
