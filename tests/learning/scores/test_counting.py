"""The batched counting behind searches, on every kernel, against one family at a time."""

import math

import pytest
from hypothesis import given
from hypothesis import strategies as st

import pgmkit as pk
from learning.scores.naive import naive_score, random_table, tables
from pgmkit._core import score as native_score
from pgmkit.graph.knowledge import NO_KNOWLEDGE
from pgmkit.learning.structure.objective import Objective

KERNELS = native_score.supported_kernels()
TABLE_SCORES = ["loglik", "bic", "k2", "bdeu", "bds", "dirichlet_mixture"]
WEIGHTS = (None, "whole", "large", "real")


def neighbours(data, child, parents, score, kernels, *, min_gain=-math.inf, threads=1):
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("PGMKIT_KERNELS", kernels)
        chosen = pk.scores.BY_NAME[score]()
        objective = Objective(data, data.names, chosen, None, NO_KNOWLEDGE, threads)
    return native_score.score_neighbours(
        objective.source, child, sorted(parents), min_gain, threads
    )


def check(data, child, parents, score, reference):
    own, scores = neighbours(data, child, parents, score, "portable")
    for kernels in KERNELS:
        assert neighbours(data, child, parents, score, kernels, threads=3) == (own, scores)

    def expected(members):
        value = reference(data, data.names[child], [data.names[k] for k in members], score)
        return pytest.approx(value, 1e-9, 1e-6)

    assert own == expected(parents)
    varies = [len(data.states[name]) > 1 for name in data.names]
    for other, value in enumerate(scores):
        if other in parents or (other != child and varies[other] and varies[child]):
            assert value == expected(set(parents) ^ {other})
        else:
            assert value == -math.inf


@st.composite
def families(draw, data):
    table = draw(data)
    child, *others = draw(st.permutations(range(len(table.names))))
    return table, child, others[: draw(st.integers(0, min(len(others), 9)))]


@given(
    families(tables(columns=(2, 12), states=(1, 2, 2, 2, 3, 3, 9, 70, 255, 300), weights=WEIGHTS)),
    st.sampled_from(TABLE_SCORES),
)
def test_every_kernel_equals_naive_counting(family, score):
    check(*family, score, naive_score)


@given(families(tables(states=(1, 2, 3, 300), weights=WEIGHTS)), st.sampled_from(["qnml", "fnml"]))
def test_neighbours_have_their_own_regrets(family, score):
    check(*family, score, pk.local_score)


@pytest.mark.parametrize("weights", WEIGHTS)
@pytest.mark.parametrize(
    ("rows", "states", "parents"),
    [
        pytest.param(16_385, [2, 3, 4, 2, 5], [1, 2], id="a row past a block"),
        pytest.param(40_000, [2, 3, 2, 4, 3], [2, 4], id="merged rows"),
        pytest.param(35_000, [2, 3, 2, 70, 70], [1], id="merged rows of two units"),
        pytest.param(35_000, [4] * 20, [3, 7, 9], id="too few equal rows"),
        pytest.param(40_000, [200] * 4, [1], id="too large for the cache"),
        pytest.param(700, [2, 3] * 310, [5, 8], id="every width of stripe"),
        pytest.param(300, [60] * 140, [1], id="too many slots for pairs"),
        pytest.param(3_000, [2_000, 900, 3, 2], [1, 2], id="too many cells"),
    ],
)
def test_long_and_wide_tables(rows, states, parents, weights):
    check(random_table(0, rows, states, weights), 0, parents, "bic", pk.local_score)


@given(
    families(tables(rows=(20, 2000), columns=(8, 30), states=(2, 2, 3, 300), weights=WEIGHTS)),
    st.sampled_from(KERNELS),
    st.sampled_from([0.0, -2.0]),
)
def test_screening_never_hides_a_gain(family, kernels, min_gain):
    data, child, parents = family
    own, scores = neighbours(data, child, parents[:3], "bic", kernels)
    _, screened = neighbours(data, child, parents[:3], "bic", kernels, min_gain=min_gain)
    for full, kept in zip(scores, screened, strict=True):
        assert kept == full or (kept == -math.inf and full - own <= min_gain)


def test_an_unknown_kernel_is_refused(monkeypatch):
    monkeypatch.setenv("PGMKIT_KERNELS", "mmx")
    with pytest.raises(pk.OptionError, match="'portable'"):
        pk.search({"a": [0, 1]})
