#include "count/extension_counter.hpp"

#include <atomic>
#include <numeric>

namespace pgmkit::count {
namespace {

constexpr double kMaxCells = 65536;  // cells are numbered in 16 bits
constexpr double kMaxCounts = 1 << 23;

}  // namespace

template <class Count>
ExtensionCounter<Count>::ExtensionCounter(const Table& table, Worker worker)
    : table_(table),
      packed_(table, worker),
      loops_(table.kernels().loops<Count>()),
      width_(packed_.units() * kernels::kUnitSlots),
      used_width_((packed_.slot_count() + kernels::kMaxLanes - 1) / kernels::kMaxLanes *
                  kernels::kMaxLanes),
      scratch_(worker.thread_count()) {
  if (packed_.slot_count() <= kMaxPairedSlots) count_pairs(worker);
}

template <class Count>
const FamilyCounts<Count>* ExtensionCounter<Count>::count(Node child, NodeSpan parents,
                                                          Worker worker) {
  FamilyCounts<Count>& family = scratch_[worker.index()].family;
  family.is_grid = count_on_grid(child, parents, worker);
  if (!family.is_grid && !count_occupied_cells(child, parents, worker)) return nullptr;

  const std::uint32_t states = table_.column(child).states;
  family.parents.reset(family.joint.cell_count() / states, width_);
  for (const std::uint32_t cell : family.joint.used_cells()) {
    add(family.parents.use(cell / states), family.joint[cell]);
  }
  return &family;
}

template <class Count>
void ExtensionCounter<Count>::count_pairs(Worker worker) {
  pairs_.resize(packed_.slot_count() * width_);
  pairs_[0] = static_cast<Count>(table_.total_weight());
  worker.for_each(table_.column_count(), [&](std::size_t index, Worker task_worker) {
    const auto column = static_cast<Node>(index);
    if (!packed_.has(column)) return;
    CellCounts<Count>& counts = scratch_[task_worker.index()].family.joint;
    counts.reset(table_.column(column).states, width_);
    add_unusual_rows({&column, 1}, 1, counts, task_worker);
    for (const std::uint32_t state : counts.used_cells()) {
      const std::size_t slot = packed_.slots(column).of_state(state);
      std::copy_n(counts[state], width_, &pairs_[slot * width_]);
      pairs_[slot] = counts[state][0];
    }
  });
}

// Reads only the rows in which two or more of the family's columns are in an unusual state.
template <class Count>
bool ExtensionCounter<Count>::count_on_grid(Node child, NodeSpan parents, Worker worker) {
  std::vector<Node> columns(parents.begin(), parents.end());
  columns.push_back(child);
  double cells = 1;
  for (const Node column : columns) {
    if (!packed_.has(column)) return false;
    cells *= table_.column(column).states;
  }
  const double max_worth_scanning = 4.0 * static_cast<double>(table_.rows()) + 1024;
  if (pairs_.empty() || !fits(cells) || cells > max_worth_scanning) return false;

  FamilyCounts<Count>& family = scratch_[worker.index()].family;
  family.joint.reset(static_cast<std::size_t>(cells), width_);
  family.rows_read = parents.empty() ? 0 : add_unusual_rows(columns, 2, family.joint, worker);
  infer_usual_cells(columns, family.joint);
  return true;
}

// A cell with one unusual state holds that state's rows, less those in the counted cells.
// The cell with none holds what is left.
template <class Count>
void ExtensionCounter<Count>::infer_usual_cells(NodeSpan columns, CellCounts<Count>& counts) const {
  const std::size_t counted = counts.used_cells().size();
  std::uint32_t usual_cell = 0;
  for (const Node column : columns) {
    usual_cell = usual_cell * table_.column(column).states + packed_.slots(column).usual_state;
  }
  auto stride = static_cast<std::uint32_t>(counts.cell_count());
  for (const Node column : columns) {
    const std::uint32_t states = table_.column(column).states;
    const PackedRows::Slots& slots = packed_.slots(column);
    stride /= states;
    const auto cell_with_only = [&](std::uint32_t state) {
      return counts.use(usual_cell + (state - slots.usual_state) * stride);
    };
    for (std::uint32_t state = 0; state < states; ++state) {
      if (state == slots.usual_state) continue;
      add(cell_with_only(state), &pairs_[slots.of_state(state) * width_]);
    }
    for (std::size_t index = 0; index < counted; ++index) {
      const std::uint32_t cell = counts.used_cells()[index], state = cell / stride % states;
      if (state != slots.usual_state) subtract(cell_with_only(state), counts[cell]);
    }
  }
  Count* rest = counts.use(usual_cell);
  add(rest, pairs_.data());
  for (const std::uint32_t cell : counts.used_cells()) {
    if (cell != usual_cell) subtract(rest, counts[cell]);
  }
}

template <class Count>
bool ExtensionCounter<Count>::count_occupied_cells(Node child, NodeSpan parents, Worker worker) {
  Scratch& own = scratch_[worker.index()];
  own.partition.assign(table_, parents, worker);
  own.partition.drop_empty_cells();
  const Column& column = table_.column(child);
  const std::size_t cells = own.partition.cell_count() * column.states;
  if (!fits(static_cast<double>(cells))) return false;

  const Selector every_row = [&](std::size_t block, Scratch& scratch) {
    const std::size_t first = table_.blocks()[block].first, rows = table_.blocks()[block].rows;
    const std::uint32_t* parent_cells = own.partition.cell_of_row().data() + first;
    column.visit([&](const auto* codes) {
      for (std::size_t row = 0; row < rows; ++row) {
        scratch.cell_of_row[row] =
            static_cast<std::uint16_t>(parent_cells[row] * column.states + codes[first + row]);
      }
    });
    std::iota(scratch.selected.begin(), scratch.selected.end(), std::uint16_t{0});
    return rows;
  };
  own.family.joint.reset(cells, width_);
  own.family.rows_read = add_blocks(every_row, own.family.joint, worker);
  return true;
}

template <class Count>
std::size_t ExtensionCounter<Count>::add_unusual_rows(NodeSpan columns, std::uint8_t least,
                                                      CellCounts<Count>& counts, Worker worker) {
  std::vector<kernels::ColumnState>& usual = scratch_[worker.index()].columns;
  usual.clear();
  for (const Node index : columns) {
    const Column& column = table_.column(index);
    usual.push_back({static_cast<const std::uint8_t*>(column.codes),
                     static_cast<std::uint16_t>(column.states), packed_.slots(index).usual_state});
  }
  const Selector select = [&](std::size_t block, Scratch& scratch) {
    return table_.kernels().select_rows(usual.data(), usual.size(), table_.blocks()[block].first,
                                        table_.blocks()[block].rows, least,
                                        scratch.cell_of_row.data(), scratch.selected.data());
  };
  return add_blocks(select, counts, worker);
}

template <class Count>
std::size_t ExtensionCounter<Count>::add_blocks(const Selector& select, CellCounts<Count>& counts,
                                                Worker worker) {
  // Adding up the threads' shares must cost less than it saves.
  const bool fork = worker.can_fork() && table_.rows() > kernels::kCountedBlockRows &&
                    counts.cell_count() * worker.thread_count() * 16 < table_.rows();
  if (fork) {
    for (Scratch& scratch : scratch_) scratch.share.reset(counts.cell_count(), width_);
  }
  std::atomic<std::size_t> rows_read = 0;
  worker.forking_if(fork).for_each(table_.blocks().size(), [&](std::size_t block, Worker member) {
    Scratch& scratch = scratch_[member.index()];
    scratch.cell_of_row.resize(std::min(table_.rows(), kernels::kCountedBlockRows));
    scratch.selected.resize(scratch.cell_of_row.size() + 8);
    const std::size_t selected = select(block, scratch);
    add_block(block, selected, scratch, member.index() == worker.index() ? counts : scratch.share);
    rows_read += selected;
  });
  if (fork) {
    for (const Scratch& scratch : scratch_) {
      for (const std::uint32_t cell : scratch.share.used_cells()) {
        add(counts.use(cell), scratch.share[cell]);
      }
    }
  }
  return rows_read;
}

template <class Count>
void ExtensionCounter<Count>::add_block(std::size_t block, std::size_t selected, Scratch& scratch,
                                        CellCounts<Count>& counts) const {
  const auto [first, rows] = table_.blocks()[block];
  const double* weights = table_.weights().empty() ? nullptr : &table_.weights()[first];
  const auto zero_row = static_cast<std::uint16_t>(rows);
  packed_.preload(block, {scratch.selected.data(), selected});
  for (const RowSorter::Bucket& bucket :
       scratch.sorter.sort({scratch.selected.data(), selected}, scratch.cell_of_row.data(),
                           counts.cell_count(), zero_row)) {
    loops_.add_rows(packed_.block(block), packed_.units(), bucket.rows, bucket.size, weights,
                    counts.use(bucket.cell));
  }
}

template <class Count>
bool ExtensionCounter<Count>::fits(double cells) const {
  return cells <= kMaxCells && cells * static_cast<double>(width_) <= kMaxCounts;
}

template class ExtensionCounter<std::uint32_t>;
template class ExtensionCounter<double>;

}  // namespace pgmkit::count
