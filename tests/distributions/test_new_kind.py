"""A new kind of node needs one file and a line of registration. This file is such a one."""

import ast
import itertools
import pickle
import re
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import pgmkit as pk
from pgmkit import _core
from pgmkit.base.context import Context
from pgmkit.distributions import Conditional
from pgmkit.distributions.coefficients import Coefficient, Coefficients, HasCoefficients
from pgmkit.distributions.estimation import count_families
from pgmkit.distributions.kinds import KINDS, Kind


@dataclass(frozen=True, eq=False, repr=False)
class Tally(HasCoefficients):
    """A binary node that depends only on how many of its binary parents are on."""

    chances: np.ndarray  # of its second state, by that number
    rows: float

    kind = "tally"
    is_fitted = _is_discrete = True
    _form = "by the number of parents that are on"

    @property
    def parameter_count(self):
        return len(self.chances)

    def _cpt(self):
        on = self.chances[tallies(self.parents)]
        return np.stack([1 - on, on], axis=-1)

    def _compile(self):
        return _core.model.TableNode(self._cpt())

    def _coefficients(self, level=0.95):
        rows = [Coefficient("", f"{n} on", p, None, None, None) for n, p in enumerate(self.chances)]
        return Coefficients(tuple(rows), level, self._heading(), ())

    def _fields(self, networks):
        return {"chances": self.chances.tolist(), "rows": self.rows}


def tallies(parents):
    return np.indices([2] * len(parents)).sum(axis=0)


def counts_by_tally(child, parents, data):
    counts = count_families({child: parents}, data, Context())[child]
    return np.array([counts[tallies(parents) == n].sum(axis=0) for n in range(len(parents) + 1)])


def claims(child, parents, data, model):
    """Binary families in which each parent is about as strongly correlated with the child."""
    if len(parents) < 3 or any(len(data.states.get(n, ())) != 2 for n in (child, *parents)):
        return False
    codes = np.array([data.codes(name) for name in (child, *parents)])
    return np.ptp(np.corrcoef(codes[:, (codes < 2).all(axis=0)])[0, 1:]) < 0.1


def fit(parents, fitting):
    states = fitting.data.states
    for child, given in parents.items():
        counts = counts_by_tally(child, given, fitting.data)
        head = child, states[child], given, tuple(map(states.get, given))
        yield Tally(*head, counts[:, 1] / counts.sum(axis=1), float(counts.sum()))


def update(nodes, updating):
    """Rows drawn from the old network stand in for those that it saw."""
    for node in nodes:
        old = updating.network.sample(round(node.rows), seed=0, threads=updating.context.threads)
        counts = sum(counts_by_tally(node.name, node.parents, d) for d in (old, updating.data))
        yield replace(node, chances=counts[:, 1] / counts.sum(axis=1), rows=float(counts.sum()))


def read(saved):
    chances = saved.record.take_reals("chances", (len(saved.family),))
    node = Tally(*saved.head, chances, saved.record.take("rows", float))
    saved.record.finish()
    return node


@pytest.fixture(autouse=True)
def registered(monkeypatch):
    monkeypatch.setitem(KINDS, "tally", Kind(fit, update, read, claims=claims))


CHANCES = np.array([0.1, 0.3, 0.7, 0.9])
DAG = pk.DAG(list("abcyz"), [*itertools.product("abc", "yz")])


def rows(chances=CHANCES, seed=0):
    random = np.random.default_rng(seed)
    frame = pd.DataFrame(random.random((8000, 3)) < 0.5, columns=list("abc"))
    y = random.random(len(frame)) < chances[frame.sum(axis=1)]
    return frame.assign(y=y, z=random.random(len(frame)) < 0.1 + 0.8 * frame.a)


def by_tally(frame):
    return frame.y.astype(bool).groupby(frame[list("abc")].astype(bool).sum(axis=1)).mean().values


def test_the_data_chooses_it():
    net = pk.fit(DAG, rows())
    assert (net.node("y").kind, net.node("z").kind) == ("tally", "table")
    assert net.node("y").chances == pytest.approx(by_tally(rows()))
    assert net.coefficients("y")["2 on"].estimate == net.node("y").chances[2]
    assert "; by the number of parents that are on) <- a, b, c" in net.describe()
    assert net.parameter_count == 3 + 4 + 8
    assert pk.learn(rows()).node("y").kind == "tally"


def test_it_is_sampled_and_queried_exactly():
    net = pk.fit(DAG, rows())
    chances, (off, on) = net.node("y").chances, net.table("c")
    assert by_tally(net.sample(20_000).to_pandas()) == pytest.approx(chances, abs=0.02)
    for method in ("auto", "elimination", "junction_tree"):
        answer = net.query("y", given={"a": True, "b": False}, method=method)
        assert answer.exact
        assert answer[True] == pytest.approx(off * chances[1] + on * chances[2])
    assert net.table("y")[1, 0, 1, 1] == chances[2]


def test_it_stands_beside_regressions():
    frame = rows().assign(x=lambda f: f.y + np.random.default_rng(1).normal(size=len(f)))
    net = pk.fit(pk.DAG(list(frame), [*DAG.arcs, ("y", "x")]), frame)
    answer = net.query("x", given=dict.fromkeys("abc", True))
    assert answer.mean == pytest.approx(CHANCES[3], abs=0.06)


def test_em_refits_it():
    frame = rows()
    net = pk.fit(DAG, frame.mask(np.random.default_rng(2).random(frame.shape) < 0.1))
    assert net.node("y").chances == pytest.approx(by_tally(frame), abs=0.02)


def test_it_is_updated():
    first, second = rows(), rows(CHANCES[::-1], seed=1)
    node = pk.fit(DAG, first).update(second).node("y")
    assert node.rows == 16_000
    assert node.chances == pytest.approx(
        by_tally(pd.concat([first, second]).reset_index()), abs=0.03
    )


def test_it_is_saved_and_exported(tmp_path):
    net = pk.fit(DAG, rows())
    for name in ("net.json", "net.bif"):
        net.save(tmp_path / name)
        assert np.array_equal(pk.load(tmp_path / name).table("y"), net.table("y"))
    for copy in (pk.load(tmp_path / "net.json"), pickle.loads(pickle.dumps(net))):
        assert repr(copy.node("y")) == repr(net.node("y"))


def classes_below(base):
    return {name for own in base.__subclasses__() for name in (own.__name__, *classes_below(own))}


def asks_what_a_node_is(source):
    classes = classes_below(Conditional)
    for part in ast.walk(ast.parse(source)):
        if isinstance(part, ast.MatchClass):
            yield ast.unparse(part.cls) in classes
        elif isinstance(part, ast.Call) and ast.unparse(part.func) == "isinstance":
            yield not classes.isdisjoint(re.findall(r"\w+", ast.unparse(part.args[1])))
        elif isinstance(part, ast.Compare) and "kind" in (text := ast.unparse(part)):
            yield not KINDS.keys().isdisjoint(re.findall(r"'(\w+)'", text))


def test_few_files_test_the_class_or_kind_of_a_node():
    package = Path(pk.__file__).parent
    files = [
        path.relative_to(package).as_posix()
        for path in package.rglob("*.py")
        if path.relative_to(package).parts[0] != "data"  # whose `Table` is no node
        and any(asks_what_a_node_is(path.read_bytes()))
    ]
    assert 0 < len(files) <= 6, files
