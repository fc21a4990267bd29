"""What the tests of constraint-based learning share."""


def blank(names):
    return {name: [0, 1] for name in names}


def pairs(graph):
    return {frozenset(link) for link in (*graph.arcs, *getattr(graph, "edges", ()))}
