"""Pictures of distributions show the right numbers."""

import numpy as np
import pytest

import pgmkit as pk
from pgmkit.distributions.coefficients import Coefficients
from pgmkit.plot import Picture
from pgmkit.plot.charts import Estimate, estimate_chart, trace_scene

ASIA = pk.examples.asia()


def after(shown, name, count):
    return shown[shown.index(name) + 1 :][:count]


def test_marginals_before_and_after(texts):
    assert after(texts(ASIA.draw(marginals=True)), "lung", 4) == ["yes", "5.5%", "no", "94.5%"]
    shown = texts(ASIA.draw(given={"smoke": "yes"}))
    assert after(shown, "lung", 3) == ["yes", "5.5%", "10.0%"]
    assert after(shown, "smoke", 4) == ["observed", "yes", "50.0%", "100.0%"]


def test_an_intervention_leaves_the_causes_alone(texts):
    shown = texts(ASIA.draw(do={"lung": "yes"}))
    assert after(shown, "smoke", 3) == ["yes", "50.0%", "50.0%"]
    assert {"set", "cut by the intervention", "Evidence: do(lung = yes)."} <= set(shown)


def test_impossible_evidence_writes_nothing(tmp_path):
    with pytest.raises(pk.ImpossibleEvidence):
        ASIA.draw(tmp_path / "bars.svg", given={"lung": "yes", "either": "no"})
    assert not list(tmp_path.iterdir())


def test_an_approximation_says_so(texts):
    picture = ASIA.draw(marginals=True, method="likelihood_weighting", samples=200)
    assert "Approximate, by likelihood_weighting" in " ".join(texts(picture))


def test_numbers_show_their_mean_and_sd(texts):
    random = np.random.default_rng(0)
    x = random.normal(size=500)
    net = pk.learn({"x": x, "y": 2 * x + random.normal(size=500)})
    answer = net.query("y", given={"x": 3})
    expected = f"{answer.mean:.3g} ± {answer.sd:.3g}"
    assert expected in texts(net.draw(given={"x": 3}))
    assert expected in texts(answer.draw())


def test_bars_are_as_long_as_their_probabilities():
    answer = ASIA.query(["smoke", "bronc"])
    [axes] = answer.draw().figure.axes
    assert [bar.get_width() for bar in axes.patches] == pytest.approx([0.3, 0.2, 0.15, 0.35])
    assert axes.get_xlim()[0] == 0


def test_of_many_states_the_likeliest_are_shown(texts):
    table = np.arange(1, 101) / 5050
    net = pk.BayesianNetwork.from_tables({"x": [f"s{k}" for k in range(100)]}, {}, {"x": table})
    shown = texts(net.query("x").draw())
    assert {"s60", "s99", "The 40 largest of 100."} <= set(shown)
    assert "s59" not in shown
    rest = after(texts(net.draw(marginals=True)), "(93 others)", 1)
    assert rest == [f"{table[:93].sum():.1%}"]


def test_effects_intervals_and_folds(texts):
    assert {"0.01", "0.1", "0.09"} <= set(texts(ASIA.effect("smoke", "lung").draw()))
    data = ASIA.sample(400)
    intervals = pk.fit(ASIA.dag, data).parameter_posterior().table("smoke")
    mean, _, lower, upper = intervals["yes"]
    assert f"{mean:.3g}  ({lower:.3g} to {upper:.3g})" in texts(intervals.draw())
    folds = pk.cross_validate(data, ASIA.dag, folds=3)
    assert after(texts(folds.draw()), "mean", 1)[0][1:] == f"{-folds.log_likelihood:.5g}"


@pytest.mark.parametrize("values", [[0, 1e-320], [-1e308, 1e308], [5, 5], [np.nan, -np.inf]])
def test_a_chart_takes_any_numbers(values, texts):
    rows = [Estimate("a", values[0], tuple(values)), Estimate("b", values[1])]
    for scene in (
        estimate_chart(rows, "seconds", reference=values[0]),
        estimate_chart(rows, "seconds", bars=True),
        trace_scene([*enumerate(values)], [], "", []),
    ):
        picture = Picture(scene)
        [axes] = picture.figure.axes
        assert "seconds" in texts(picture)
        assert np.isfinite([axes.get_xlim(), axes.get_ylim()]).all()


def test_the_axis_covers_the_intervals_and_the_reference():
    rows = [Estimate("a", 5, (4, 9)), Estimate("b", 6, (3, np.inf))]
    low, high = Picture(estimate_chart(rows, "", reference=1)).figure.axes[0].get_xlim()
    assert 0 < low < 1
    assert 9 < high < 10


def test_a_restyled_figure_is_what_is_saved(texts, tmp_path):
    picture = ASIA.query("lung").draw(tmp_path / "before.png")
    picture.figure.axes[0].set_xlabel("risk")
    picture.save(tmp_path / "after.png")
    assert (tmp_path / "before.png").read_bytes() != (tmp_path / "after.png").read_bytes()
    assert {"risk", "probability"} & set(texts(picture)) == {"risk"}
    graph = ASIA.draw()
    graph.figure.text(0, 0, "draft")
    assert {"draft", "lung"} <= set(texts(graph))


def test_a_node_without_coefficients_shows_its_remarks(texts):
    assert texts(Coefficients((), 0.95, "y", ("boosted",)).draw()) == ["y", "boosted"]
