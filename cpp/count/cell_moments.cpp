#include "count/cell_moments.hpp"

namespace pgmkit::count {
namespace {

using kernels::kMaxListedRows;
using kernels::kPanelWidth;

// With more joint states, the sums of 30 or so columns no longer fit in the nearest cache.
constexpr std::size_t kMaxSharedStates = 64;
constexpr std::size_t kRowsInTask = 1024;

std::size_t panels_for(std::size_t count) { return rounded_up(count, kPanelWidth) / kPanelWidth; }

double* numbers(std::vector<PanelRow>& rows) { return reinterpret_cast<double*>(rows.data()); }

void add_once(std::vector<std::size_t>& list, std::size_t item) {
  if (std::ranges::find(list, item) == list.end()) list.push_back(item);
}

}  // namespace

RowMajorTable::RowMajorTable(std::span<const MixedColumn> columns, std::size_t rows,
                             std::span<const std::optional<CrossProducts>> scales, Worker worker) {
  std::size_t numeric = 0;
  for (const MixedColumn& column : columns) {
    if (column.is_numeric()) {
      places_.push_back({numeric++, 0, 0});
      continue;
    }
    const std::size_t states = column.categories.states;
    const auto has_room = [&](std::size_t range) { return range * states <= kMaxSharedStates; };
    const std::size_t index = std::ranges::find_if(code_ranges_, has_room) - code_ranges_.begin();
    if (index == code_ranges_.size()) code_ranges_.push_back(1);
    places_.push_back({index, code_ranges_[index], states});
    code_ranges_[index] *= states;
  }
  panels_ = panels_for(numeric);
  const std::size_t stride = panels_ * kPanelWidth, code_stride = code_ranges_.size();
  values_ = std::make_unique_for_overwrite<PanelRow[]>(rows * panels_);
  codes_ = std::make_unique<std::uint16_t[]>(rows * code_stride);
  const auto copy = [&](std::size_t first, std::size_t end) {
    std::fill(&values_[first * panels_], values_.get() + end * panels_, PanelRow{});
    for (Node node = 0; node < columns.size(); ++node) {
      const Place place = places_[node];
      if (const double* from = columns[node].values) {
        const auto standardised = scales[node]->standardiser(0);
        double* to = reinterpret_cast<double*>(values_.get()) + place.index;
        for (std::size_t row = first; row < end; ++row) to[row * stride] = standardised(from[row]);
        continue;
      }
      columns[node].categories.visit([&](const auto* from) {
        std::uint16_t* to = &codes_[place.index];
        for (std::size_t row = first; row < end; ++row) {
          to[row * code_stride] += static_cast<std::uint16_t>(from[row] * place.step);
        }
      });
    }
  };
  worker.for_each(rounded_up(rows, kRowsInTask) / kRowsInTask, [&](std::size_t task, Worker) {
    const std::size_t end = std::min(rows, (task + 1) * kRowsInTask);
    for (std::size_t first = task * kRowsInTask; first < end; first += kMaxListedRows) {
      copy(first, std::min(end, first + kMaxListedRows));
    }
  });
}

std::size_t RowMajorTable::bytes(std::span<const MixedColumn> columns, std::size_t rows) {
  const std::size_t numeric = std::ranges::count_if(columns, &MixedColumn::is_numeric);
  return rows * (panels_for(numeric) * sizeof(PanelRow) + 2 * (columns.size() - numeric));
}

void CellMoments::prepare(const RowMajorTable& table, NodeSpan columns, NodeSpan others) {
  table_ = &table;
  columns_.clear();
  for (const Node node : columns) columns_.push_back(table.places_[node].index);
  wanted_codes_.clear();
  wanted_panels_.clear();
  for (const Node node : others) {
    const RowMajorTable::Place place = table.places_[node];
    if (place.states == 0) add_once(wanted_panels_, place.index / kPanelWidth);
    if (place.states > 0) add_once(wanted_codes_, place.index);
  }

  const std::size_t terms = columns.size() + 1, panels = panels_for(moment_count(columns.size()));
  total_.resize(panels);
  picks_.assign(panels * terms * 2, {});
  for (std::size_t a = 0; a < terms; ++a) {
    for (std::size_t b = 0; b <= a; ++b) {
      const std::size_t panel = moment_index(a, b) / kPanelWidth;
      const std::size_t lane = moment_index(a, b) % kPanelWidth;
      picks_[(panel * terms + a) * 2].values[lane] = 1;
      picks_[(panel * terms + b) * 2 + 1].values[lane] = 1;
    }
  }

  // A code's sums lie panel after panel.
  first_sum_.resize(table.code_ranges_.size());
  std::size_t sums = 0;
  for (const std::size_t code : wanted_codes_) {
    first_sum_[code] = sums;
    sums += panels * table.code_ranges_[code];
  }
  by_code_.resize(sums);
  splits_.clear();
  for (std::size_t panel = 0; panel < panels; ++panel) {
    for (const std::size_t code : wanted_codes_) {
      splits_.push_back({&table.codes_[code],
                         by_code_[first_sum_[code] + panel * table.code_ranges_[code]].values});
    }
  }
  products_.resize(wanted_panels_.empty() ? 0 : table.panels_ * (terms + 1));
}

void CellMoments::sum(const RowSet& rows, const kernels::GaussianKernels& kernels, Worker worker) {
  for (auto* sums : {&total_, &by_code_, &products_}) std::ranges::fill(*sums, PanelRow{});
  const std::size_t terms = columns_.size() + 1, splits = wanted_codes_.size();
  for (std::size_t first = 0; first < rows.size; first += kMaxListedRows) {
    if ((first + kMaxListedRows) % (16 * kRowsInTask) == 0) worker.checkpoint();
    const kernels::ListedRows block{table_->values_[0].values,
                                    table_->panels_ * kPanelWidth,
                                    rows.weights,
                                    rows.listed + first,
                                    std::min(kMaxListedRows, rows.size - first),
                                    columns_.data(),
                                    columns_.size()};
    for (const std::size_t panel : wanted_panels_) {
      kernels.add_products(block, panel * kPanelWidth, products_[panel * (terms + 1)].values);
    }
    for (std::size_t panel = 0; panel < total_.size(); ++panel) {
      kernels.add_moments(block, picks_[panel * terms * 2].values, splits_.data() + panel * splits,
                          splits, table_->code_ranges_.size(), total_[panel].values);
    }
  }
}

const double* CellMoments::by_state(Node other) {
  const auto [code, step, states] = table_->places_[other];
  const std::size_t range = table_->code_ranges_[code], panels = total_.size();
  result_.resize(states * panels);
  for (std::size_t panel = 0; panel < panels; ++panel) {
    const PanelRow* sums = &by_code_[first_sum_[code] + panel * range];
    for (std::size_t state = 0; state < states; ++state) {
      PanelRow sum{};
      for (std::size_t high = state * step; high < range; high += states * step) {
        for (std::size_t low = 0; low < step; ++low) {
          for (std::size_t lane = 0; lane < kPanelWidth; ++lane) {
            sum.values[lane] += sums[high + low].values[lane];
          }
        }
      }
      result_[state * panels + panel] = sum;
    }
  }
  return numbers(result_);
}

const double* CellMoments::with(Node other) {
  const std::size_t place = table_->places_[other].index, terms = columns_.size() + 1;
  const PanelRow* products = &products_[place / kPanelWidth * (terms + 1)];
  result_.resize(panels_for(moment_count(terms)));
  double* to = numbers(result_);
  const double* from = numbers(total_);
  *to++ = *from++;
  *to++ = products[0].values[place % kPanelWidth];
  *to++ = products[1].values[place % kPanelWidth];
  for (std::size_t term = 1; term < terms; ++term) {
    *to++ = *from++;
    *to++ = products[1 + term].values[place % kPanelWidth];
    for (std::size_t earlier = 1; earlier <= term; ++earlier) *to++ = *from++;
  }
  return numbers(result_);
}

}  // namespace pgmkit::count
