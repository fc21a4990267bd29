"""The methods that learn from tests of conditional independence."""

from collections.abc import Sequence
from dataclasses import dataclass

from pgmkit.base.docstrings import documented
from pgmkit.base.errors import OptionError
from pgmkit.base.options import one_of
from pgmkit.graph import DAG, PDAG
from pgmkit.graph.knowledge import require_columns
from pgmkit.independence.colliders import RULES
from pgmkit.independence.expansion import Column
from pgmkit.independence.tester import Tester, TestOption, checked_alpha, checked_test
from pgmkit.methods.method import Method, ScoreMethod, Task

_SKELETONS = ("mmpc", "pc", "iamb")


def tester_for(task: Task, test: TestOption, extra: Sequence[Column] = ()) -> Tester:  # noqa: PT028
    """Tests on the call's data, with its numbering, threads and limits."""
    if (
        task.model.random_intercept
        and not task.model.is_implied
        and not callable(test)
        and test != "auto"
    ):
        raise OptionError(
            f"test={test!r} takes the rows to be independent, and has no random intercepts. "
            "Use test='auto', which allows for the groups."
        )
    return Tester(task.dataset, list(task.index), test, task.context, extra=extra)


@dataclass(frozen=True, kw_only=True)
class ByTests(Method):
    """A method that separates pairs of columns by tests."""

    alpha: float = 0.01
    test: TestOption = "auto"

    def __post_init__(self) -> None:
        super().__post_init__()
        checked_alpha(self.alpha)
        checked_test(self.test)

    def _check(self, task: Task) -> None:
        if task.dataset is None:
            name = type(self).__name__
            raise OptionError(f"{name} needs the rows: pass the data, not a score cache")


@dataclass(frozen=True, kw_only=True)
class _BySets(ByTests):
    """A method whose tests are given ever larger sets of columns."""

    max_order: int | None = None


@dataclass(frozen=True, kw_only=True)
@documented
class PC(_BySets):
    """The order-independent PC algorithm (Spirtes et al. 2000; Colombo & Maathuis 2014).

    Args:
        {alpha, test, max_order}
        colliders: The rule that decides whether X - M - Y is a v-structure. Under "contrast", it is
            one if conditioning on M makes X and Y clearly more dependent. The other rules ask
            whether M is absent from most of the sets that separate X and Y ("majority"), from all
            of them ("conservative"), or from the first one ("standard").
        textbook: Whether to find the skeleton exactly as PC-stable does. It then tries every subset
            of the neighbours, and accepts the result of a test even if that has no power.

    Examples:
        >>> import pgmkit as pk
        >>> data = {"a": [0, 1] * 50, "b": [0, 1] * 50, "c": [0, 0, 1, 1] * 25}
        >>> pk.search(data, pk.methods.PC(alpha=0.001)).cpdag.edges
        (('a', 'b'),)
    """

    colliders: str = "contrast"
    textbook: bool = False
    _takes_start = False

    def __post_init__(self) -> None:
        super().__post_init__()
        one_of("colliders", self.colliders, RULES, besides="left out")


@dataclass(frozen=True, kw_only=True)
@documented
class MMHC(_BySets):
    """Max-min hill climbing (Tsamardinos, Brown & Aliferis 2006).

    It finds a skeleton by tests of independence, and then searches for a high score within that
    skeleton. Required arcs and the arcs of `start` are always allowed. If time runs out during the
    tests, the result is the starting graph.

    Args:
        {alpha, test, max_order}
        skeleton: How to find the pairs that may be joined: "mmpc", "pc", or "iamb" for the Markov
            blankets. You can also give a DAG or PDAG, whose directions are ignored.
        search: The score-based method for the second step, as a name or an object.

    Examples:
        >>> import pgmkit as pk
        >>> data = {"a": [0, 1] * 50, "b": [0, 1] * 50, "c": [0, 0, 1, 1] * 25}
        >>> pk.search(data, pk.methods.MMHC(search="hill_climb")).cpdag.edges
        (('a', 'b'),)
    """

    alpha: float = 0.05
    max_order: int | None = 3
    skeleton: str | DAG | PDAG = "mmpc"
    search: str | ScoreMethod = "tabu"

    def __post_init__(self) -> None:
        super().__post_init__()
        if not isinstance(self.skeleton, (DAG, PDAG)):
            one_of("skeleton", self.skeleton, _SKELETONS, besides="a DAG or PDAG")

    def _check(self, task: Task) -> None:
        super()._check(task)
        if not isinstance(self.skeleton, str):
            require_columns("The skeleton", self.skeleton.nodes, task.index)
