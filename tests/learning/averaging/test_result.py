"""What a posterior offers, what it refuses, and its command."""

import functools
import json
import math
import pickle

import numpy as np
import pytest
from click.testing import CliRunner

import pgmkit as pk
from learning.averaging.enumeration import all_dags, enumerated, matrix, members
from learning.structure.helpers import sampled
from pgmkit.cli.posterior import posterior as command
from pgmkit.graph.graphs import undirect

TABLE = sampled(3, 25, seed=2)
A, B, C = TABLE.names


def weighted_dags(dataset, score):
    names = dataset.names
    shares = enumerated(names, functools.partial(pk.local_score, dataset, score=score))[1]
    for masks, share in zip(all_dags(len(names))[0], shares, strict=True):
        arcs = [
            (p, child)
            for child, mask in zip(names, masks, strict=True)
            for p in members(mask, names)
        ]
        yield pk.DAG(names, arcs), share


@pytest.fixture(scope="module", params=["exact", "mcmc"])
def found(request):
    return pickle.loads(pickle.dumps(pk.posterior(TABLE, request.param, score="bdeu")))


def test_ancestors_are_estimated(found):
    truth = sum(share for dag, share in weighted_dags(TABLE, "bdeu") if A in dag.ancestors(C))
    estimate = found.estimate_ancestor(A, C)
    assert abs(float(estimate) - truth) < 4 * estimate.standard_error < 0.06
    assert "estimated from" in repr(estimate)
    assert found.estimate_ancestor(A, A).probability == 0


def test_a_query_predicts_the_next_row(found):
    """With BDeu, that is a ratio of marginal likelihoods."""
    rows = TABLE.to_pandas().to_dict("list")
    given = {B: TABLE.states[B][0], C: TABLE.states[C][-1]}
    log_sums = []
    for state in TABLE.states[A]:
        longer = {name: [*rows[name], value] for name, value in {A: state, **given}.items()}
        log_sums.append(
            pk.posterior(
                pk.Dataset(longer, states=TABLE.states), score="bdeu"
            ).log_marginal_likelihood
        )
    truth = np.exp(log_sums - np.logaddexp.reduce(log_sums))
    answer = found.query(A, given, graphs=4000)
    assert not answer.exact
    assert np.all(abs(answer.values - truth) < 4 * answer.standard_error + 1e-9)
    assert answer.standard_error.max() < 0.01


def test_an_intervention_on_numbers_gives_the_moments_of_the_mixture():
    dataset = pk.Dataset(np.random.default_rng(0).normal(size=(40, 3)).cumsum(axis=1))
    mean = square = 0
    for dag, share in weighted_dags(dataset, "bge"):
        answer = pk.fit(dag, dataset, score="bge", cpdag=undirect(dag, ())).query("2", do={"1": 3})
        mean += share * answer.mean
        square += share * (answer.sd**2 + answer.mean**2)
    found = pk.posterior(dataset, score="bge")
    answer = found.query("2", do={"1": 3}, graphs=4000)
    errors = abs(answer.values.ravel() - [mean, math.sqrt(square - mean**2)])
    assert np.all(errors < 4 * answer.standard_error.ravel())
    both = found.query(["2", "0"], do={"1": 3})
    assert both.targets == ("2", "0")
    np.testing.assert_allclose(np.diag(both.covariance), both.sd**2)


def test_a_query_takes_the_options_of_a_long_call(found):
    reports = []
    found.query(A, progress=reports.append)
    assert 0 == reports[0].fraction < reports[-1].fraction < 1
    with pytest.raises(pk.TooLarge, match="time_limit"):
        found.query(A, time_limit=0)

    def interrupt(_):
        raise KeyboardInterrupt

    with pytest.raises(pk.Interrupted):
        found.query(A, progress=interrupt)


def test_a_cache_needs_the_data_only_for_queries():
    found = pk.posterior(pk.ScoreCache(TABLE, "bdeu", prune=False))
    with pytest.raises(pk.OptionError, match="data="):
        found.query(A)
    assert found.query(A, data=TABLE).values == pytest.approx(
        pk.posterior(TABLE, score="bdeu").query(A).values
    )


def test_impossible_evidence_is_named():
    found = pk.posterior({"a": [0, 1] * 30, "b": [0, 1] * 30, "c": [0, 0, 1, 1] * 15})
    with pytest.raises(pk.ImpossibleEvidence):
        found.query("c", {"a": 0, "b": 1}, prior=None)


@pytest.mark.parametrize("method", ["exact", "mcmc", "single_arc"])
def test_a_constant_column_stays_isolated(method):
    found = pk.posterior(TABLE.to_pandas().assign(same="x"), method)
    assert not any(found.adjacency("same", name) for name in TABLE.names)
    assert "isolated: 'same'" in repr(found)
    np.testing.assert_allclose(matrix(found, TABLE.names), matrix(pk.posterior(TABLE)), atol=0.02)


@pytest.mark.parametrize(
    ("data", "options", "error", "words"),
    [
        ({"a": [0, 1, None], "b": [0, 1, 1]}, {}, pk.DataError, r"(?s)'a'.*bootstrap"),
        (pk.ScoreCache(TABLE), {}, pk.OptionError, "prune=False"),
        (pk.ScoreCache(TABLE, prune=False), {"score": "k2"}, pk.OptionError, "conflicts"),
        (TABLE, {"method": "mcm"}, pk.OptionError, "did you mean 'mcmc'"),
        (TABLE, {"method": "mcmc", "order_modular": True}, pk.OptionError, "needs method='exact'"),
        (TABLE, {"method": "exact", "sweeps": 9}, pk.OptionError, "leave sweeps out"),
        (TABLE, {"chains": 1}, pk.OptionError, "at least 2"),
        (TABLE, {"start": 0}, pk.OptionError, "start must be"),
        (TABLE, {"start": pk.DAG([A, B], [(A, B)]), "max_parents": 0}, pk.KnowledgeError, "start"),
    ],
)
def test_mistakes_are_explained(data, options, error, words):
    with pytest.raises(error, match=words):
        pk.posterior(data, **options)


def test_the_command_gives_the_same_figures(tmp_path):
    path = str(tmp_path / "table.csv")
    TABLE.to_pandas().to_csv(path, index=False)
    for flags, options in (
        ([], {}),
        (["--sweeps", "500", "--start", "random"], {"sweeps": 500, "start": "random"}),
    ):
        result = CliRunner().invoke(command, [path, "--json", "--max-parents", "1", *flags])
        report, found = json.loads(result.stdout), pk.posterior(path, max_parents=1, **options)
        assert report["method"] == found.method
        assert report["arcs"] == found.to_pandas().to_dict("records")
    assert report["diagnostics"]["converged"]


@pytest.mark.parametrize(("nodes", "dags", "pairs"), [(3, 25, 48), (4, 543, 1536)])
def test_with_only_constant_columns_the_graphs_are_counted(nodes, dags, pairs):
    table = np.zeros((4, nodes), int)
    for order_modular, count in ((False, dags), (True, pairs)):
        found = pk.posterior(table, score="bdeu", order_modular=order_modular)
        assert math.exp(found.log_marginal_likelihood) == pytest.approx(count)


def test_constant_columns_are_found_among_numbers_and_in_a_cache():
    with pytest.warns(pk.DataWarning, match="constant"):
        assert pk.posterior({"x": [0.1, 0.7, 0.4], "same": [0.5] * 3}).adjacency("x", "same") == 0
    cache = pk.ScoreCache(TABLE.to_pandas().assign(same="x"), "bdeu", prune=False)
    assert pk.posterior(cache).adjacency(A, "same") == 0


def test_a_query_on_mixed_columns_gives_one_error_and_no_warning_for_each_graph():
    random = np.random.default_rng(0)
    x = random.normal(size=200)
    found = pk.posterior({"x": x, "high": x + random.normal(size=200) > 0})
    answer = found.query("x", {"high": True})
    assert answer.mean == pytest.approx(1 / math.sqrt(math.pi), abs=0.15)
    assert answer.standard_error.min() > 0


def test_the_command_corrects_a_misspelt_start(tmp_path):
    TABLE.to_pandas().to_csv(table := tmp_path / "table.csv", index=False)
    result = CliRunner().invoke(command, [str(table), "--start", "serch"])
    assert result.exit_code == 1
    assert "did you mean 'search'" in result.stderr
