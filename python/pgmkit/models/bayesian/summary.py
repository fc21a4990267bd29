"""A network as a few lines of text."""

from pgmkit.base.options import optional_count
from pgmkit.base.wording import counted, listing
from pgmkit.distributions import Conditional
from pgmkit.formats import Contents
from pgmkit.graph.names import unordered


def describe_network(contents: Contents, max_nodes: int | None) -> str:
    nodes, undecided = contents.nodes, set(contents.left_open)
    lines = [
        f"Bayesian network of {counted(len(nodes), 'node')}, "
        f"{counted(sum(len(node.parents) for node in nodes), 'arc')} and "
        f"{counted(sum(node.parameter_count for node in nodes), 'free parameter')}"
    ]
    shown = nodes[: optional_count("max_nodes", max_nodes)]
    lines += [describe_node(node, undecided) for node in shown]
    if hidden := len(nodes) - (len(lines) - 1):
        lines.append(f"  and {hidden:,} more, which describe() lists")
    if undecided:
        lines.append(f"? marks an undecided direction ({counted(len(undecided), 'arc')})")
    if groups := len(contents.encoding.group_labels):
        lines.append(f"Regressions have random intercepts for {counted(groups, 'group')}")
    if contents.em is not None:
        lines.append(repr(contents.em))
    if contents.stopped != "finished":
        lines.append(f"Learning stopped early ({contents.stopped})")
    return "\n".join(lines)


def describe_node(node: Conditional, undecided: set[tuple[str, str]]) -> str:
    parents = [p + "?" * (unordered(p, node.name) in undecided) for p in node.parents]
    given = f" <- {', '.join(parents)}" if parents else ""
    return f"  {node.name} ({_about(node)}){given}"


def _about(node: Conditional) -> str:
    values = listing(node.states, most=6, show=str) or node.type
    return f"{values}; {node._form}" if node._form else values
