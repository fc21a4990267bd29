"""How a Bayesian network's answers depend on its tables."""

from collections.abc import Sequence
from typing import Unpack

from pgmkit.base.docstrings import documented
from pgmkit.base.errors import OptionError
from pgmkit.base.options import real_number
from pgmkit.data import State
from pgmkit.distributions.noisy_max import chains_of, with_chains
from pgmkit.distributions.table import as_tables
from pgmkit.graph import walks
from pgmkit.inference.calls import Call, Options
from pgmkit.inference.engine import Evidence
from pgmkit.inference.passes import require_possible
from pgmkit.inference.variables import Assignment
from pgmkit.models.bayesian.directed import DirectedModel
from pgmkit.probing.sensitivity import STEP, Sensitivity, derivatives

_MAX_ENTRIES = 2**22  # of the nodes that must first be written out as tables


class SensitivityQueries(DirectedModel):
    @documented
    def sensitivity(
        self,
        target: str,
        state: State,
        given: Assignment = None,
        *,
        step: float = STEP,
        **options: Unpack[Options],
    ) -> Sensitivity:
        """The exact derivative of P(target = state | given) for every entry of every table.

        When an entry changes, the other entries in its row are rescaled so that the row still sums
        to 1. The entries of a noisy-MAX node are its links and its leak.

        Args:
            target: A categorical node's name.
            state: One of its states.
            {given}
            step: How far each entry is moved either way, for the tornado plot.
            {samples, seed, unseen, threads, strict.time_limit, progress, memory_limit}

        Returns:
            A `Sensitivity`, largest derivative first. It draws as a tornado plot.

        Raises:
            OptionError: If the target, a given node or one of their ancestors has no table.
            {evidence.DataError, ImpossibleEvidence, TooLarge}

        Examples:
            >>> import pgmkit as pk
            >>> net = pk.examples.asia()
            >>> top = next(iter(net.sensitivity("lung", "yes", given={"xray": "yes"})))
            >>> top.node, top.parents
            ('xray', {'either': 'no'})
        """
        variables, step = self._variables, real_number("step", step)
        with Call(options, given) as call:
            evidence = self._evidence(given, None, None, [], call)
            wanted = self._unobserved(target, evidence)
            asked = [variables.names[index] for index in (wanted, *evidence.seen)]
            above = {*asked, *self._dag.ancestors(asked)}
            if others := sorted(name for name in above if not self._nodes[name]._is_discrete):
                raise OptionError(
                    f"sensitivity needs tables, but the answer rests on {others[0]!r}, which is a "
                    "regression. Learn the network from discretise(data)."
                )
            code = int(variables.parse(wanted, state))
            nodes = [node._free_entries() for node in self._nodes.values() if node._is_discrete]
            nodes = [node for node in nodes if node.name in above or not node._cells_as_table]
            advice = "Give that node fewer parents"
            tables = as_tables(nodes, "Sensitivity analysis", advice, max_cells=_MAX_ENTRIES)
            chains = chains_of(self._nodes.values())
            bearing = with_chains((table for table in tables if table.name in above), chains)
            if evidence.seen:
                require_possible(self._log_evidence(evidence, "auto", call))
            answer, found = derivatives(
                bearing, variables.index, evidence, wanted, code, call.context
            )
        found |= {name: chains[name].by_free_entry(found) for name in above & chains.keys()}
        known = [
            f"{variables.names[i]} = {variables.value(i, c)}" for i, c in evidence.observed.items()
        ]
        known += [f"evidence on {variables.names[index]}" for index in evidence.likelihoods]
        event = f"{target} = {variables.value(wanted, code)}"
        question = f"P({event}{' | ' * bool(known)}{', '.join(known)})"
        return Sensitivity(answer, step, question, tables, found)

    def _separated(self, target: str, evidence: Evidence) -> Sequence[str]:
        if evidence.likelihoods or evidence.ranges or self._encoding.group_labels:
            return ()
        known = [self._variables.names[index] for index in evidence.observed]
        dag = self._dag
        linked = walks.d_connected({target}, set(known), dag._parents, dag._children)
        return [*self._nodes.keys() - linked - {target, *known}]
