"""The posterior and the marginal likelihood of incomplete rows, against the exact mixture."""

import warnings

import numpy as np
import pytest

import pgmkit as pk
from em.brute_force import Mixture, dataset, punched
from pgmkit.em.posterior import gibbs_draws, laplace_draws
from pgmkit.em.problem import Settings

CHAIN = pk.DAG(list("ABC"), [("A", "B"), ("B", "C")])
STATES = {"A": [0, 1], "B": [0, 1, 2], "C": [0, 1]}
PRIOR = pk.priors.Dirichlet(1)


def rows_of(*texts):
    return [
        {name: None if code == "?" else int(code) for name, code in zip("ABC", text, strict=True)}
        for text in texts
    ]


WHOLE = rows_of("000", "000", "010", "111", "121", "121", "101", "020")
PARTIAL = rows_of("0?0", "0?0", "??1", "?21", "1?1", "10?")


def draws_of(method, data, count, dag=CHAIN):
    network = pk.fit(dag, data, prior=PRIOR)
    return method(list(map(network.node, dag.nodes)), data, count, Settings(prior=PRIOR))


def error_in_sds(draws, exact):
    errors = []
    for name, values in draws.tables.items():
        mean, sd = exact.mean_and_sd(name)
        errors += [np.abs(values.mean(0) - mean) / sd, np.abs(values.std(0) - sd) / sd]
    return max(error.max() for error in errors)


def test_gibbs_agrees_with_the_exact_mixture():
    rows = WHOLE[:4] + PARTIAL
    draws = draws_of(gibbs_draws, dataset(rows, STATES), 6000)
    assert error_in_sds(draws, Mixture(CHAIN, STATES, rows, 1)) < 0.06
    assert 1000 < draws.effective_samples <= 6000


def test_laplace_approaches_the_exact_mixture_as_complete_rows_are_added():
    errors, misses = [], []
    for whole in (WHOLE[:2], WHOLE * 2, WHOLE * 30):
        data, exact = dataset(whole + PARTIAL, STATES), Mixture(CHAIN, STATES, whole + PARTIAL, 1)
        errors.append(error_in_sds(draws_of(laplace_draws, data, 40_000), exact))
        ours = [
            pk.marginal_likelihood(CHAIN, data, method, prior=PRIOR)
            for method in ("laplace", "cheeseman_stutz")
        ]
        misses.append(abs(ours[0] - exact.log_evidence))
        assert misses[-1] < exact.log_evidence - ours[1]  # Cheeseman and Stutz give a lower bound
    assert errors[0] > 0.02 > errors[2]
    assert misses[0] > misses[1] > misses[2] < 0.01


def test_a_weight_counts_as_so_many_rows():
    data = dataset(WHOLE + PARTIAL, STATES, weights=[200] * 8 + [500] * 6)
    sampled, gaussian = (draws_of(method, data, 2000) for method in (gibbs_draws, laplace_draws))
    for name, values in sampled.tables.items():
        assert values.mean(0) == pytest.approx(gaussian.tables[name].mean(0), abs=0.004)
        assert values.std(0) == pytest.approx(gaussian.tables[name].std(0), rel=0.15)


@pytest.mark.parametrize(("method", "trials"), [(gibbs_draws, 25), (laplace_draws, 80)])
def test_intervals_cover_at_their_rate(method, trials):
    random, covered = np.random.default_rng(0), []
    dag, states = pk.DAG(list("AB"), [("A", "B")]), {"A": [0, 1], "B": [0, 1]}
    for _ in range(trials):
        truth = random.random(3)
        a = random.random(200) < truth[0]
        b = random.random(200) < truth[1 + a]
        a = np.where(random.random(200) < np.where(b, 0.7, 0.3), np.nan, a)
        tables = draws_of(method, pk.Dataset({"A": a, "B": b * 1}, states=states), 200, dag).tables
        draws = np.column_stack([tables["A"][:, 1], tables["B"][:, :, 1]])
        lower, upper = np.quantile(draws, [0.1, 0.9], axis=0)
        covered += list((lower < truth) & (truth < upper))
    assert np.mean(covered) == pytest.approx(0.8, abs=3 * np.sqrt(0.16 / len(covered)))


def test_without_missing_values_the_marginal_likelihoods_are_the_scores():
    data = dataset(WHOLE, STATES)
    for method, score in (("laplace", "bdeu"), ("cheeseman_stutz", "bdeu"), ("bic", "bic")):
        expected = pk.score(CHAIN, data, score=score)
        assert pk.marginal_likelihood(CHAIN, data, method) == pytest.approx(expected)
    numbers = dict(zip("ABC", np.random.default_rng(0).normal(size=(3, 50)), strict=True))
    for columns in (numbers, numbers | {"A": numbers["A"] > 0}):
        assert pk.marginal_likelihood(CHAIN, columns) == pytest.approx(
            pk.score(CHAIN, columns, "bic")
        )
    with pytest.raises(pk.OptionError, match="method='bic'"):
        pk.marginal_likelihood(CHAIN, numbers, "laplace")
    with pytest.raises(pk.OptionError, match="did you mean 'laplace'"):
        pk.marginal_likelihood(CHAIN, data, "Laplace")


def test_both_labellings_of_a_latent_node_are_counted():
    states = {name: [0, 1] for name in "HABCDE"}
    dag = pk.DAG(states, [("H", name) for name in "ABCDE"])
    rows = [{"H": None, **dict.fromkeys("ABCDE", value)} for value in (0, 1) * 4]
    found = pk.marginal_likelihood(
        dag, dataset(rows, states), "laplace", latent={"H": 2}, prior=PRIOR
    )
    assert found == pytest.approx(Mixture(dag, states, rows, 1).log_evidence, abs=0.1)


@pytest.mark.parametrize("method", ["bic", "cheeseman_stutz", "laplace"])
def test_the_number_of_latent_states_is_found(method):
    random = np.random.default_rng(0)
    chances = np.array([[0.1] * 6, [0.9] * 6, [0.1, 0.9] * 3])[random.integers(3, size=1000)]
    columns = dict(zip("abcdef", (random.random(chances.shape) < chances).T, strict=True))
    dag = pk.DAG(["H", *columns], [("H", name) for name in columns])
    found = [
        pk.marginal_likelihood(dag, columns, method, latent={"H": states}, restarts=2)
        for states in (1, 2, 3, 4)
    ]
    assert np.argmax(found) == 2


def test_cells_that_a_prior_network_rules_out_cost_nothing():
    asia = pk.examples.asia()
    frame, prior = punched(asia.sample(300).to_pandas(), 0.2), pk.priors.BDe(asia, ess=1e7)
    # So strong a prior leaves nothing to integrate out.
    for method in ("laplace", "cheeseman_stutz"):
        found = pk.marginal_likelihood(asia.dag, frame, method, prior=prior)
        assert found == pytest.approx(asia.log_likelihood(frame).sum(), abs=0.01)


@pytest.mark.filterwarnings("error::pgmkit.DataWarning")
@pytest.mark.parametrize("first", [WHOLE, WHOLE + PARTIAL])
def test_a_posterior_from_other_rows_is_warned_of(first, tmp_path):
    def columns(rows):
        return {name: [row[name] for row in rows] for name in "ABC"}

    def posterior(network, rows):
        return network.parameter_posterior(columns(rows), method="laplace", draws=10)

    network = pk.fit(CHAIN, columns(first), prior=PRIOR)
    with warnings.catch_warnings(action="ignore", category=pk.InferenceWarning):
        network.update(columns(WHOLE)).save(tmp_path / "updated.json")
    updated = pk.load(tmp_path / "updated.json")
    assert ("Updated since" in repr(updated)) == (network.em is not None)
    posterior(network, first)
    posterior(updated, first + WHOLE)
    for model, rows in ((network, first[1:]), (updated, first)):
        with pytest.warns(pk.DataWarning, match="rests on them alone"):
            posterior(model, rows)
