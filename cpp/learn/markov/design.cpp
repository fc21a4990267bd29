#include "learn/markov/design.hpp"

#include <algorithm>
#include <numeric>
#include <unordered_map>

namespace pgmkit::learn::markov {
namespace {

constexpr std::size_t kLayerStrips = 1008;
// Not a multiple of the cache's way size, or the ends of all the rows' lists would share a set.
constexpr std::size_t kListRoom = kLayerStrips + 48;
static_assert(kLayerStrips / kernels::kListRun * kernels::kTileRows <
              UINT16_MAX - kernels::kTileRows);

struct Use {
  std::uint32_t feature;
  Node variable;
  FeatureView condition;  // within the feature
};

std::vector<std::vector<Use>> uses_by_panel(const Sample& sample, const Features& features,
                                            NodeSpan targets) {
  std::vector<std::vector<Use>> uses(sample.panels.size());
  std::vector<std::vector<Use>*> of_variable(sample.rows.variable_count());
  for (std::size_t panel = 0; panel < uses.size(); ++panel) {
    for (const Node variable : sample.panels[panel].variables) of_variable[variable] = &uses[panel];
  }
  for (std::uint32_t index = 0; index < features.size(); ++index) {
    sample.rows.for_each_condition(features[index], [&](Node variable, FeatureView some) {
      if (of_variable[variable] != nullptr && (targets.empty() || targets[index] == variable)) {
        of_variable[variable]->push_back({index, variable, some});
      }
    });
  }
  return uses;
}

PanelDesign lay_out(const Sample& sample, const Panel& panel, const Features& features,
                    const std::vector<Use>& uses) {
  struct Place {
    std::size_t layer, strip;
  };
  PanelDesign design;
  std::vector<std::unordered_map<Feature, Place>> known(panel.groups);
  std::vector<std::size_t> open_layers(panel.groups), term_layers;
  for (const Use& use : uses) {
    Feature context = features[use.feature];
    context.erase(static_cast<std::size_t>(use.condition.data() - features[use.feature].data()),
                  use.condition.size());
    sample.for_each_slot(use.variable, use.condition, [&](Slot slot, float sign) {
      const std::size_t group = slot / kernels::kGroupLanes - panel.first_group;
      const auto [entry, is_new] = known[group].try_emplace(context);
      Place& place = entry->second;
      if (is_new) {
        if ((known[group].size() - 1) % kLayerStrips == 0) {
          open_layers[group] = design.layers.size();
          design.layers.push_back({group, 0, {}});
        }
        Features& contexts = design.layers[open_layers[group]].contexts;
        place = {open_layers[group], contexts.size()};
        contexts.push_back(context);
      }
      const auto cell = static_cast<std::uint32_t>(place.strip * kernels::kGroupLanes +
                                                   slot % kernels::kGroupLanes);
      design.terms.push_back({use.feature, cell, slot, sign, context.empty()});
      term_layers.push_back(place.layer);
    });
  }
  for (Layer& layer : design.layers) {
    layer.first_cell = design.cells;
    design.cells += (layer.contexts.size() + kernels::kListRun) * kernels::kGroupLanes;
  }
  for (std::size_t term = 0; term < term_layers.size(); ++term) {
    design.terms[term].cell +=
        static_cast<std::uint32_t>(design.layers[term_layers[term]].first_cell);
  }

  return design;
}

// Counts the entries only if the lists would not fit even when every row lists every strip.
bool lists_fit(const StateRows& rows, const std::vector<PanelDesign>& designs, double max_bytes,
               Worker worker) {
  constexpr double kEntryBytes = sizeof(std::uint16_t);
  double strips = 0;
  for (const PanelDesign& design : designs)
    strips += static_cast<double>(design.cells / kernels::kGroupLanes);
  if (strips * static_cast<double>(rows.row_count()) * kEntryBytes <= max_bytes) return true;
  std::vector<std::size_t> entries(rows.block_count());
  worker.for_each(entries.size(), [&](std::size_t block, Worker) {
    std::size_t count = 0;
    for (const PanelDesign& design : designs) {
      for (const Layer& layer : design.layers) {
        count += kernels::kTileRows * kernels::kListRun;
        for (const Feature& context : layer.contexts) {
          for (const std::uint64_t word : rows.meeting(context, block).words) {
            count += static_cast<std::size_t>(std::popcount(word));
          }
        }
      }
    }
    entries[block] = count;
  });
  return kEntryBytes * std::accumulate(entries.begin(), entries.end(), 0.0) <= max_bytes;
}

}  // namespace

Lists list_strips(const StateRows& rows, const Layer& layer, std::size_t block, Lists& scratch) {
  scratch.resize(kernels::kTileRows * kListRoom);
  const auto start = [&](std::size_t row) { return scratch.data() + row * kListRoom; };
  std::array<std::uint16_t*, kernels::kTileRows> ends;
  for (std::size_t row = 0; row < kernels::kTileRows; ++row) ends[row] = start(row);
  const auto spare = static_cast<std::uint16_t>(layer.contexts.size());
  for (std::uint16_t strip = 0; strip < spare; ++strip) {
    rows.meeting(layer.contexts[strip], block).for_each([&](std::size_t row) {
      *ends[row]++ = strip;
    });
  }
  // A counting sort by length, which lets the processor foresee where each list ends.
  std::array<std::uint16_t, kernels::kTileRows> runs;
  std::array<std::uint32_t, kLayerStrips / kernels::kListRun + 2> places{};
  for (std::size_t row = 0; row < kernels::kTileRows; ++row) {
    std::iota(ends[row], ends[row] + kernels::kListRun, spare);
    const auto length = static_cast<std::size_t>(ends[row] - start(row));
    runs[row] = static_cast<std::uint16_t>((length + kernels::kListRun - 1) / kernels::kListRun);
    if (length > 0) places[runs[row] + 1] += 1 + runs[row] * kernels::kListRun;
  }
  std::partial_sum(places.begin(), places.end(), places.begin());
  Lists lists(places.back() + 1);
  for (std::size_t row = 0; row < kernels::kTileRows; ++row) {
    if (runs[row] == 0) continue;
    std::uint16_t* const list = &lists[places[runs[row]]];
    list[0] = static_cast<std::uint16_t>(runs[row] * kernels::kTileRows + row);
    std::copy_n(start(row), runs[row] * kernels::kListRun, list + 1);
    places[runs[row]] += 1 + runs[row] * kernels::kListRun;
  }
  return lists;
}

std::vector<PanelDesign> compile(const Sample& sample, const Features& features, NodeSpan targets,
                                 double max_bytes, Worker worker) {
  const auto uses = uses_by_panel(sample, features, targets);
  std::vector<PanelDesign> designs(uses.size());
  worker.for_each(designs.size(), [&](std::size_t panel, Worker) {
    designs[panel] = lay_out(sample, sample.panels[panel], features, uses[panel]);
  });
  if (!lists_fit(sample.rows, designs, max_bytes, worker)) return designs;
  const std::size_t blocks = sample.rows.block_count();
  for (PanelDesign& design : designs) design.lists.resize(blocks * design.layers.size());
  std::vector<Lists> scratch(worker.thread_count());
  worker.for_each(designs.size() * blocks, [&](std::size_t item, Worker own) {
    PanelDesign& design = designs[item / blocks];
    const std::size_t block = item % blocks, layers = design.layers.size();

    for (std::size_t layer = 0; layer < layers; ++layer) {
      design.lists[block * layers + layer] =
          list_strips(sample.rows, design.layers[layer], block, scratch[own.index()]);
    }
  });
  return designs;
}

}  // namespace pgmkit::learn::markov
