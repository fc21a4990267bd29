"""The conditional distribution that is a decision tree, with a distribution at each leaf."""

from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any, NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from pgmkit import priors
from pgmkit._core import tree as native
from pgmkit.base.errors import OptionError
from pgmkit.data import State
from pgmkit.data.table import Reals
from pgmkit.distributions.multinomial import Multinomial, estimate
from pgmkit.options.prior_network import PriorNetwork
from pgmkit.plot import checked_title

if TYPE_CHECKING:
    from pgmkit.plot.scene import Scene

Tests = NDArray[np.int32]


class Leaf(NamedTuple):
    """One rule of a tree: the node's distribution wherever the parents are as `given`."""

    given: dict[str, tuple[State, ...]]
    """For each parent that is tested on the way, the states that lead here."""
    probabilities: dict[State, float]
    rows: float | None
    """The weight of the training rows that came here; None if the tree was not fitted."""


@dataclass(frozen=True, eq=False, repr=False)
class Tree(Multinomial):
    """Each test asks whether one parent is in one state.

    `tests` has a row for each vertex: the positions of the parent and of its state, or two -1s for
    a leaf. A test is followed by the subtree that passes it, and then by the one that fails it.
    The other arrays have a row for each leaf, in that order, and a column for each state.
    """

    tests: Tests
    probabilities: Reals
    counts: Reals | None = None  # None unless fitted
    prior: priors.Prior | None = None  # None with counts means maximum likelihood

    @property
    def kind(self) -> str:
        return "tree"

    @property
    def leaves(self) -> tuple[Leaf, ...]:
        """The tree as rules, of which exactly one applies to any values of the parents."""
        leaves: list[Leaf] = []
        waiting: list[dict[str, tuple[State, ...]]] = [{}]
        for parent, state in self.tests.tolist():
            given = waiting.pop()
            if parent < 0:
                chances = zip(self.states, self.probabilities[len(leaves)].tolist(), strict=True)
                leaves.append(Leaf(given, dict(chances), self._rows_at(len(leaves))))
                continue
            name, states = self.parents[parent], self.parent_states[parent]
            others = tuple(each for each in given.get(name, states) if each != states[state])
            waiting += [given | {name: others}, given | {name: (states[state],)}]
        return tuple(leaves)

    def _table_for_posterior(self) -> None:
        raise OptionError(
            "A network of trees has no parameter posterior: their form was chosen from the same "
            "rows, so the intervals would be too narrow. Fit tables, with local_model='auto'."
        )

    def _compile(self) -> native.TreeNode:
        return native.TreeNode(self.tests, self._parent_sizes, self.probabilities)

    def _cpt(self) -> Reals:
        return self._compile().tabulate().reshape(*self._parent_sizes, len(self.states))

    def _factor(self) -> native.TreeNode:
        return self._compile()

    def _leaves(self) -> tuple[Tests, Reals]:
        return self.tests, self.probabilities

    @property
    def _cells_as_factor(self) -> float:
        return 0

    def _fields(self, networks: Sequence[PriorNetwork]) -> dict[str, object]:
        tests = [None if test[0] < 0 else test for test in self.tests.tolist()]
        return {"tests": tests, **super()._fields(networks)}

    def _summary(self) -> tuple[str, Any]:
        return "trees", [
            leaf._asdict() | {"probabilities": [*leaf.probabilities.values()]}
            for leaf in self.leaves
        ]

    def _without_idle_parents(self, kept: Collection[str]) -> Self:
        tested = set(self.tests[:, 0].tolist())
        places = [at for at, parent in enumerate(self.parents) if at in tested or parent in kept]
        parents = tuple(self.parents[at] for at in places)
        return replace(
            self,
            parents=parents,
            parent_states=tuple(self.parent_states[at] for at in places),
            tests=renumbered(self.tests, self.parents, parents),
        )

    def describe(self, max_rows: int | None = None) -> str:
        """The tree as nested conditions, with a line for each branch."""
        count = f"{len(self.probabilities):,} leaves" if len(self.tests) > 1 else "one leaf"
        lines = [f"P({self._heading()}), a tree with {count}"]
        for index, line in enumerate(self._lines()):
            if index == max_rows:
                lines.append(f"  and {len(self.tests) - 1 - index:,} more lines")
                break
            lines.append(line)
        return "\n".join(lines)

    def _scene(self, title: str | None) -> "Scene":
        from pgmkit.plot.trees import DecisionTree, tree_scene

        family = self.states, self.parents, self.parent_states
        tree = DecisionTree(*family, self.tests.tolist(), self.probabilities, self.counts)
        return tree_scene(tree, checked_title(title, f"Distribution of {self.name}"))

    def _lines(self) -> Iterator[str]:
        waiting, leaf = [(0, "")], 0
        for parent, state in self.tests.tolist():
            depth, condition = waiting.pop()
            if parent < 0:
                pairs = zip(self.states, self.probabilities[leaf], strict=True)
                text = ", ".join(f"{label} {p:.4g}" for label, p in pairs)
                if (rows := self._rows_at(leaf)) is not None:
                    text += f"  ({rows:,.6g} {'row' if rows == 1 else 'rows'})"
                yield f"{'  ' * depth}{condition}:  {text}" if depth else f"  {text}"
                leaf += 1
                continue
            if depth:
                yield "  " * depth + condition
            name, states = self.parents[parent], self.parent_states[parent]
            other = f"= {states[1 - state]}" if len(states) == 2 else f"!= {states[state]}"
            waiting += [(depth + 1, f"{name} {other}"), (depth + 1, f"{name} = {states[state]}")]

    def _rows_at(self, leaf: int) -> float | None:
        return None if self.counts is None else float(self.counts[leaf].sum())

    @property
    def _parent_sizes(self) -> list[int]:
        return list(map(len, self.parent_states))


def fitted_tree(
    name: str,
    parents: Sequence[str],
    states: Mapping[str, tuple[State, ...]],
    tests: Tests,
    counts: Reals,
    prior: priors.Prior | None,
) -> Tree:
    """The tree that follows from its leaves' counts. `parents` are sorted."""
    parent_states = tuple(states[parent] for parent in parents)
    if isinstance(prior, priors.Shrinkage):
        probabilities = native.shrunk(tests, counts, prior.ess)
    else:
        pseudo_counts = _pseudo_counts(tests, list(map(len, parent_states)), counts, prior)
        probabilities = estimate(counts, pseudo_counts)
    family = name, states[name], tuple(parents), parent_states
    return Tree(*family, tests, probabilities, counts, prior)


def _pseudo_counts(
    tests: Tests, sizes: list[int], counts: Reals, prior: priors.Prior | None
) -> Reals | float:
    if prior is None:
        return 0.0
    if isinstance(prior, priors.Dirichlet):
        return prior.pseudo_count
    if isinstance(prior, priors.BDeu) or (isinstance(prior, priors.BDe) and prior.network is None):
        shares = np.exp(native.log_shares(tests, sizes, counts)).clip(1e-200)
        spread: Reals = prior.ess / counts.shape[1] * shares
        return spread
    raise OptionError(
        "The prior of a tree must be Shrinkage, BDeu, Dirichlet or None. A prior network, or a "
        "prior of your own, applies only to tables."
    )


def renumbered(tests: Tests, names: Sequence[str], parents: Sequence[str]) -> Tests:
    """Tests of positions in `names`, as tests of positions in `parents`."""
    place = {parent: position for position, parent in enumerate(parents)}
    variables, inverse = np.unique(tests[:, 0], return_inverse=True)
    places = [-1 if variable < 0 else place[names[variable]] for variable in variables.tolist()]
    return np.column_stack([np.array(places, np.int32)[inverse], tests[:, 1]])
