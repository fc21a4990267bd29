"""Drawing a model: its graph, with each node's distribution before and after evidence."""

from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any, Unpack, cast

from pgmkit.base.context import Clock
from pgmkit.base.docstrings import documented
from pgmkit.base.errors import InferenceWarning, OptionError
from pgmkit.base.options import real_number, true_or_false
from pgmkit.base.warn import collected, warn
from pgmkit.data import State
from pgmkit.graph import DAG, PDAG
from pgmkit.graph.names import known_name
from pgmkit.graph.pictures import ROOM, DrawableGraph, Room, View, chosen_part
from pgmkit.inference import Answer
from pgmkit.inference.calls import Call, Options
from pgmkit.inference.variables import Assignment, split_random
from pgmkit.models.questions import SingleQueries
from pgmkit.plot import Picture, PicturePath, drawn

if TYPE_CHECKING:
    from pgmkit.plot.links import Diagram
    from pgmkit.plot.scene import Scene

ROOM_FOR_BARS = Room(whole=40, neighbourhood=16)


class ModelView(View, Options, total=False):
    method: str
    group: State | None


class PictureMethods(SingleQueries, DrawableGraph):
    @documented
    def draw(
        self,
        path: PicturePath = None,
        *,
        given: Assignment = None,
        do: Assignment = None,
        marginals: bool = False,
        threshold: float | None = None,
        **options: Unpack[ModelView],
    ) -> Picture:
        """Draw the graph, with or without each node's distribution.

        With `given` or `do`, each node shows its distribution both before and after the evidence.
        The options from `method` on are those of `query`, and apply only if distributions are
        shown.

        Args:
            {picture.path, given, do}
            marginals: Whether each node shows its distribution, even without evidence.
            threshold: For a Markov network or a mixture, the smallest strength of an edge that is
                drawn. By default all the edges are drawn, or the strongest if there are too many.
            {around, steps, picture.max_nodes, picture.tiers, picture.groups, layout, labels}
            {title, query.method, group, samples}
            {seed, unseen, threads, strict.time_limit, progress, memory_limit}

        Returns:
            A `Picture`, which a notebook shows.

        Raises:
            {OptionError, ImpossibleEvidence, Unidentified, extra.ImportError}

        Examples:
            >>> import pgmkit as pk
            >>> net = pk.examples.asia()
            >>> picture = net.draw("asia.svg", given={"xray": "yes"})
        """
        view: dict[str, Any] = dict(options)
        names = ModelView.__optional_keys__ - View.__optional_keys__
        asking = {name: view.pop(name) for name in sorted(names & view.keys())}
        if true_or_false("marginals", marginals) or given is not None or do is not None:
            return drawn(
                path, lambda: self._with_bars(given, do, threshold, cast(View, view), asking)
            )
        if asking:
            raise OptionError(f"{min(asking)} applies only with marginals=True, given= or do=")
        chosen = cast(View, view)
        return drawn(path, lambda: self._viewed(self._thinned(threshold, chosen, ROOM), chosen))

    # What a kind of model supplies.

    def _pictured_graph(self) -> DAG | PDAG:
        raise NotImplementedError

    def _diagram(self) -> "Diagram":
        return self._pictured_graph()._diagram()

    def _node_count(self) -> int:
        return len(self._order)

    def _thinned(self, threshold: float | None, view: View, room: Room) -> "Diagram":
        """The diagram without its weak edges. Where all nodes fit, none gives way to an edge."""
        from pgmkit.plot.diagrams import above
        from pgmkit.plot.neighbourhood import LINKS_PER_NODE

        diagram = self._diagram()
        if threshold is not None:
            if not diagram.measure:
                raise OptionError(
                    "threshold applies to Markov networks and mixtures. To draw only the arcs that "
                    "are sure, use bootstrap(data).draw(threshold=...)"
                )
            return above(diagram, real_number("threshold", threshold, allow_zero=True))
        most = LINKS_PER_NODE * room.whole
        is_whole = view.get("around") is None and view.get("max_nodes") is None
        if diagram.measure and is_whole and len(diagram.nodes) <= room.whole:
            strengths = sorted((link.interest for link in diagram.links), reverse=True)
            return above(diagram, min(strengths[:most], default=0))
        return diagram

    def _with_bars(
        self,
        given: Assignment,
        do: Assignment,
        threshold: float | None,
        view: View,
        asking: dict[str, Any],
    ) -> "Scene":
        from pgmkit.plot.diagrams import intervened
        from pgmkit.plot.marginals import Marginal, marginals_scene

        variables = self._variables
        with Call(Options(unseen=asking.get("unseen", "error"))) as call:
            settings, random = split_random(do)
            evidence = variables.evidence(given, settings, call.skips_unseen)
        seen = [variables.names[index] for index in evidence.seen]
        fixed = [variables.names[index] for index in evidence.do]
        fixed += [known_name(name, variables.index) for name in random]
        diagram = intervened(self._thinned(threshold, view, ROOM_FOR_BARS), fixed)
        part = chosen_part(diagram, view, ROOM_FOR_BARS, focus=fixed + seen)
        style = self._style(diagram, view)
        questions = [(given, do), (None, None)] if seen or fixed else [(None, None)]
        after, *before = self._answers(part.nodes, questions, asking)
        found = {
            node: Marginal(
                after[node].states[0],
                after[node].values.tolist(),
                before[0][node].values.tolist() if before else None,
                "set" if node in fixed else "observed" if node in seen else None,
            )
            for node in part.nodes
        }
        told = [f"{name} = {value}" for name, value in _pairs(given, "(soft)") if name in seen]
        told += [f"do({name} = {value})" for name, value in _pairs(do, "(at random)")]
        everything = [answer for answers in (after, *before) for answer in answers.values()]
        notes = [
            f"Evidence: {', '.join(told)}." * bool(told),
            _accuracy(everything),
            *diagram.notes,
        ]
        return marginals_scene(diagram._replace(notes=notes), part, style, found)

    def _answers(
        self,
        nodes: Sequence[str],
        questions: Sequence[tuple[Assignment, Assignment]],
        asking: dict[str, Any],
    ) -> list[dict[str, Answer]]:
        """One time limit covers all the queries, and of their many similar warnings a few warn."""
        clock = Clock(asking.get("time_limit"))

        def ask(node: str, given: Assignment, do: Assignment) -> Answer:
            left = clock.seconds_left
            limit: dict[str, Any] = {"time_limit": None if left is None else max(left, 1e-9)}
            return self.query(node, given, do, **asking | limit)

        with collected() as cautions:
            found = [{node: ask(node, *question) for node in nodes} for question in questions]
        warn(list(dict.fromkeys(cautions))[:3], InferenceWarning)
        return found


def _pairs(values: Assignment, instead: str) -> list[tuple[str, Any]]:
    """A dict by state is too long to spell out."""
    items = () if values is None else values.items()
    return [(name, instead if isinstance(value, Mapping) else value) for name, value in items]


def _accuracy(answers: Sequence[Answer]) -> str:
    rough = [answer for answer in answers if not answer.exact]
    if not rough:
        return ""
    text = f"Approximate, by {' and '.join(sorted({answer.method for answer in rough}))}"
    errors = [
        a.standard_error.max() for a in rough if a.standard_error is not None and all(a.states)
    ]
    if errors:
        text += f"; a probability's standard error is up to {max(errors):.2g}"
    converged = all(answer.converged for answer in rough)
    return text + ("." if converged else ". It did not converge: do not rely on it.")
