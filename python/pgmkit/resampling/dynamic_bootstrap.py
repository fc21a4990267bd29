"""The bootstrap for sequences, by blocks of steps or by whole sequences."""

import math
from collections import Counter
from collections.abc import Container, Mapping
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any, NamedTuple, Unpack

import numpy as np

from pgmkit import scores
from pgmkit.base.context import Context, all_or_nothing
from pgmkit.base.docstrings import documented
from pgmkit.base.errors import OptionError, nothing_found_yet
from pgmkit.base.options import one_of, real_number, whole_number
from pgmkit.base.progress import ProgressOption
from pgmkit.data import Source
from pgmkit.data.export import optional_library
from pgmkit.data.lags import Link, lagged
from pgmkit.data.time_grid import Whole
from pgmkit.graph.names import Names, known_name
from pgmkit.learning.dynamic.fitting import parents_of
from pgmkit.learning.dynamic.learning import Learner, undecided
from pgmkit.learning.dynamic.links import LinkSearch
from pgmkit.learning.dynamic.plan import DynamicOptions, Plan, read
from pgmkit.parallel import ExecutorOption, Poll, threads_with
from pgmkit.plot import Drawable, checked_title
from pgmkit.resampling.bootstrapping import MAX_REPLICATES
from pgmkit.resampling.recipe import describe_effort, repeat
from pgmkit.resampling.unfinished import require_finished, strict

if TYPE_CHECKING:
    from pgmkit.plot.scene import Scene

_MIN_SEQUENCES = 20  # fewer give too few distinct samples; a rule of thumb
_MAX_SHOWN, _MIN_SHARE_DRAWN = 30, 0.2


@dataclass(frozen=True, repr=False, eq=False)
class DynamicBootstrap(Drawable):
    """The share of the replicates that have each link.

    Attributes:
        replicates: The number of replicates that finished.
        by: What was drawn: "block" or "sequence".
        stopped: Why it ended: "finished", "time_limit" or "interrupted".

    Examples:
        >>> import pgmkit as pk
        >>> pk.bootstrap_dynamic({"door": ["open", "shut"] * 40}, lags=1, replicates=3).by
        'block'
    """

    replicates: int
    by: str
    stopped: str
    _shares: Mapping[Link, float]  # greatest first
    _names: tuple[str, ...]
    _static: tuple[str, ...]

    @documented
    def probability(self, parent: str, lag: int, child: str) -> float:
        """The share of the replicates with this link.

        Args:
            parent: The variable that the link leaves.
            lag: How many steps later it arrives.
            child: The variable that it enters.

        Returns:
            A number from 0 to 1. An undecided direction within a step counts half each way.

        Raises:
            {node.OptionError}

        Examples:
            >>> import pgmkit as pk
            >>> found = pk.bootstrap_dynamic({"door": ["open", "shut"] * 40}, lags=1, replicates=3)
            >>> found.probability("door", 1, "door")
            1.0
        """
        parent, child = known_name(parent, self._names), known_name(child, self._names)
        return self._shares.get((parent, whole_number("lag", lag), child), 0.0)

    def consensus(self, threshold: float = 0.5) -> frozenset[Link]:
        """The links that more than a share of the replicates have.

        Args:
            threshold: The fraction of the replicates that a link must exceed.

        Returns:
            A set of (parent, lag, child).

        Examples:
            >>> import pgmkit as pk
            >>> found = pk.bootstrap_dynamic({"door": ["open", "shut"] * 40}, lags=1, replicates=3)
            >>> found.consensus()
            frozenset({('door', 1, 'door')})
        """
        least = real_number("threshold", threshold, allow_zero=True)
        return frozenset(link for link, share in self._shares.items() if share > least)

    @documented
    def to_pandas(self) -> Any:
        """List the links that any replicate has, the most frequent first.

        Returns:
            A pandas frame of each one's parent, lag, child and probability.

        Raises:
            {extra.ImportError}

        Examples:
            >>> import pgmkit as pk
            >>> found = pk.bootstrap_dynamic({"door": ["open", "shut"] * 40}, lags=1, replicates=3)
            >>> found.to_pandas().shape
            (1, 4)
        """
        rows = [(*link, share) for link, share in self._shares.items()]
        return optional_library("pandas").DataFrame(
            rows, columns=["parent", "lag", "child", "probability"]
        )

    def _scene(self, title: str | None) -> "Scene":
        from pgmkit.plot.time_series import links_scene

        shares = {link: share for link, share in self._shares.items() if share >= _MIN_SHARE_DRAWN}
        return links_scene(
            self._names, self._static, shares, (), checked_title(title, self._heading())
        )

    def _heading(self) -> str:
        return f"Bootstrap: {describe_effort(self.replicates, 'replicate', self.by, self.stopped)}"

    def __repr__(self) -> str:
        shown = list(self._shares.items())[:_MAX_SHOWN]
        lines = [f"  {share:.2f}  {lagged(p, lag)} -> {child}" for (p, lag, child), share in shown]
        more = len(self._shares) - len(shown)
        return "\n".join([self._heading(), *lines, *[f"  and {more:,} more"] * bool(more)])


@documented
def bootstrap_dynamic(
    data: Source,
    lags: int | str = 2,
    time: str | None = None,
    sequence: str | None = None,
    static: Names = (),
    *,
    replicates: int = 200,
    by: str | None = None,
    block_length: int | None = None,
    seed: int = 0,
    executor: ExecutorOption = None,
    threads: int | None = None,
    time_limit: float | None = None,
    progress: ProgressOption = None,
    memory_limit: float | None = None,
    **options: Unpack[DynamicOptions],
) -> DynamicBootstrap:
    """Measure the confidence in each link, by a block bootstrap or by resampling sequences.

    Each step is drawn with its own past, so no lag crosses from one block into the next.

    Args:
        {data, lags, time, sequence, static, replicates}
        by: The unit that is resampled: "sequence" or "block". By default it is the sequence, if
            there are at least 20.
        block_length: The length of a block, in steps. The default is the cube root of the number of
            steps.
        {seed, executor, threads, resampling.time_limit, progress, memory_limit, search.method}
        {resampling.score, local_model, dynamic.knowledge, max_parents, prior}

    Returns:
        A `DynamicBootstrap`, with the share of the replicates that have each link.

    Raises:
        {OptionError, DataError, KnowledgeError, TooLarge, Interrupted}

    Examples:
        >>> import pgmkit as pk
        >>> pk.bootstrap_dynamic({"door": ["open", "shut"] * 40}, lags=1, replicates=3).consensus()
        frozenset({('door', 1, 'door')})
    """
    count = whole_number("replicates", replicates, least=1, most=MAX_REPLICATES)
    context = Context.checked(
        seed=seed,
        threads=threads_with(executor, threads),
        time_limit=time_limit,
        progress=progress,
        memory_limit=memory_limit,
    )
    with context:
        with nothing_found_yet():
            sequences, plan = read(
                data, lags, time, sequence, static, None, options, strict(context)
            )
        is_many = len(sequences.starts) >= _MIN_SEQUENCES and block_length is None
        unit = one_of("by", by or ("sequence" if is_many else "block"), ("block", "sequence"))
        if unit == "sequence" and (block_length is not None or len(sequences.starts) < 2):
            raise OptionError("by='sequence' needs several sequences, and takes no block_length")
        length = (
            None if block_length is None else whole_number("block_length", block_length, least=1)
        )

        with nothing_found_yet(), all_or_nothing("Learning from all the data"):
            # The order, the trends and seasons, and the missing values are settled once.
            learner = Learner(sequences, plan)
            require_finished(learner.run().stopped)
            search = LinkSearch(learner.completed, plan, learner.findings, learner.lags)
        plan = replace(plan, context=context.for_workers())
        owners = sequences.numbers[search.rows] if unit == "sequence" else None
        was_set = set(sequences.data.interventions)
        shared = _Resampling(search.under(plan.context), plan, owners, length, was_set)
        done: dict[int, Counter[Link]] = {}

        def summary(stopped: str) -> DynamicBootstrap:
            votes = sum(done.values(), Counter())
            ranked = sorted(votes, key=lambda link: (-votes[link], link))
            shares = {link: votes[link] / (2 * len(done)) for link in ranked}
            return DynamicBootstrap(
                len(done), unit, stopped, shares, sequences.data.names, plan.static
            )

        result: DynamicBootstrap = repeat(
            _replicate,
            shared,
            count,
            done,
            noun="replicate",
            summarise=summary,
            executor=executor,
            context=context,
        )
        return result


class _Resampling(NamedTuple):
    search: LinkSearch
    plan: Plan
    owners: Whole | None  # each row's sequence, if those are drawn
    block_length: int | None
    was_set: Container[str]


def _replicate(shared: _Resampling, number: int, poll: Poll) -> Counter[Link]:
    """Two votes for each link, which an undecided one shares with its reverse."""
    plan = shared.plan
    search = shared.search.under(plan.context.part(None, poll))
    random = np.random.default_rng([plan.context.seed, number])
    if shared.owners is None:
        rows = _by_block(len(search.rows), shared.block_length, random)
    else:
        rows = _by_sequence(shared.owners, random)
    # As in `bootstrap`, the default score would take repeated rows for evidence.
    links = search.run(1, chosen=np.unique(rows) if isinstance(plan.score, scores.Auto) else rows)
    require_finished(search.stopped)
    votes = Counter(dict.fromkeys(links, 2))
    for a, b in undecided(parents_of(links, plan.series), plan, shared.was_set):
        votes[a, 0, b] = votes[b, 0, a] = 1
    return votes


def _by_sequence(owners: Whole, random: np.random.Generator) -> Whole:
    numbers = np.unique(owners, return_inverse=True)[1]
    count = int(numbers[-1]) + 1
    copies = np.bincount(random.integers(count, size=count), minlength=count)
    return np.arange(len(owners)).repeat(copies[numbers])


def _by_block(rows: int, length: int | None, random: np.random.Generator) -> Whole:
    """Circular blocks (Politis & Romano 1992), in which every row is as likely."""
    length = length or math.ceil(rows ** (1 / 3))
    if 2 * length > rows:
        raise OptionError(
            f"block_length must be at most half of the {rows:,} steps with a full past"
        )
    starts = random.integers(rows, size=math.ceil(rows / length))
    return np.sort((starts[:, None] + np.arange(length)).ravel()[:rows] % rows)
