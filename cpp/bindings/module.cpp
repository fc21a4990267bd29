// pgmkit._core: one submodule for each area.
#include "bindings/bindings.hpp"
#include "bindings/exiting.hpp"

namespace pgmkit::bindings {

void bind_approximate(py::module_ module);
void bind_basis(py::module_ module);
void bind_bayesian(py::module_ module);
void bind_data(py::module_ module);
void bind_tractable_inference(py::module_ module);
void bind_exact(py::module_ module);
void bind_em(py::module_ module);
void bind_markov_inference(py::module_ module);
void bind_gaussian(py::module_ module);
void bind_graphs(py::module_ module);
void bind_independence(py::module_ module);
void bind_enumeration(py::module_ module);
void bind_markov(py::module_ module);
void bind_models(py::module_ module);
void bind_averaging(py::module_ module);
void bind_nodes(py::module_ module);
void bind_regression(py::module_ module);
void bind_scoring(py::module_ module);
void bind_structure(py::module_ module);
void bind_tractable(py::module_ module);
void bind_trees(py::module_ module);

}  // namespace pgmkit::bindings

PYBIND11_MODULE(_core, module) {
  using namespace pgmkit::bindings;
  watch_for_exit();
  bind_data(module.def_submodule("data"));
  bind_graphs(module.def_submodule("graphs"));
  bind_em(module.def_submodule("expectation"));
  bind_models(module.def_submodule("models"));
  bind_nodes(module.def_submodule("nodes"));
  bind_scoring(module.def_submodule("scoring"));
  bind_gaussian(module.def_submodule("gaussian"));
  bind_basis(module.def_submodule("basis"));
  bind_enumeration(module.def_submodule("listing"));
  bind_structure(module.def_submodule("structure"));
  bind_regression(module.def_submodule("regression"));
  bind_independence(module.def_submodule("independence"));
  bind_exact(module.def_submodule("exact"));
  bind_approximate(module.def_submodule("approximate"));
  bind_averaging(module.def_submodule("posterior"));
  bind_bayesian(module.def_submodule("bayesian"));
  bind_trees(module.def_submodule("trees"));
  bind_markov_inference(module.def_submodule("field"));
  bind_markov(module.def_submodule("markov"));
  bind_tractable_inference(module.def_submodule("diagram"));
  bind_tractable(module.def_submodule("tractable"));
}
