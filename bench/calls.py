"""Every public call, as a user would write it. The names in it are the attributes of a `Case`."""

from collections.abc import Iterator
from dataclasses import dataclass

KINDS = ALL = ("categorical", "continuous", "mixed", "real")
CATEGORICAL, CONTINUOUS, MIXED, REAL = ((kind,) for kind in KINDS)
SOURCES = ("frame", "polars", "array", "csv", "parquet")


@dataclass(frozen=True)
class Call:
    text: str
    """A Python expression, or a command line in which {name} stands for an attribute."""
    kinds: tuple[str, ...]

    def __str__(self) -> str:
        return self.text.replace("{", "").replace("}", "")

    @property
    def is_command(self) -> bool:
        return self.text.startswith("pgmkit ")


def calls() -> Iterator[Call]:
    for group in (_data, _structure, _fitting, _resampling, _queries, _graphs, _others, _commands):
        for kinds, lines in group():
            yield from (Call(line.strip(), kinds) for line in lines.strip().splitlines())


_Groups = Iterator[tuple[tuple[str, ...], str]]


def _data() -> _Groups:
    for source in SOURCES:
        yield ALL, f"pk.Dataset({source})"
    yield (
        MIXED + REAL,
        """
        dataset.to_pandas()
        dataset.to_polars()
        dataset.to_arrow()
        """,
    )
    yield (
        CONTINUOUS + REAL,
        """
        pk.discretise(frame, "quantile")
        pk.discretise(frame, "hartemink")
        """,
    )


def _structure() -> _Groups:
    yield (
        ALL,
        """
        pk.learn(frame)
        pk.learn(incomplete)
        pk.search(array, "hill_climb")
        pk.search(csv, "hill_climb")
        pk.search(frame, "hill_climb")
        pk.search(frame, "tabu")
        pk.search(frame, "pc")
        pk.search(incomplete, "pc")
        pk.search(frame, "mmhc")
        pk.search(frame, "chow_liu")
        pk.search_pag(frame)
        pk.ScoreCache(frame, max_parents=2)
        pk.score(dag, frame)
        pk.local_score(frame, "x0", ["x1", "x2"])
        pk.test_independence(frame, "x0", "x1", ["x2", "x3"])
        pk.markov_blanket(frame, "x0")
        pk.markov_blankets(frame)
        """,
    )
    yield CATEGORICAL + CONTINUOUS, 'pk.search(frame, "ges")'
    yield CATEGORICAL + CONTINUOUS, 'pk.search(frame, "exact", score="bic", max_parents=2)'
    for method in ("anneal", "k2", "obs", "genetic", "ant_colony", "swarm", "evolutionary"):
        yield CATEGORICAL, f'pk.search(frame, "{method}")'
    yield CATEGORICAL, 'pk.search(frame, "parent_set_climb", max_parents=2)'
    for score in ("bic", "bdeu", "bde", "k2"):
        yield CATEGORICAL, f'pk.search(frame, "hill_climb", score="{score}")'
    yield CONTINUOUS, 'pk.search(frame, "hill_climb", score="bge")'
    yield CATEGORICAL, 'pk.learn(frame, local_model="tree")'
    yield (
        MIXED + REAL,
        """
        pk.search(frame, "hill_climb", local_model="additive")
        pk.search(grouped, "hill_climb")
        pk.search(grouped, "hill_climb", score="bic", random_intercept=True)
        """,
    )


def _fitting() -> _Groups:
    yield (
        ALL,
        """
        pk.fit(dag, frame)
        pk.fit(dag, incomplete)
        net.update(frame)
        net.check(frame)
        """,
    )
    yield (
        CATEGORICAL,
        """
        pk.marginal_likelihood(dag, incomplete)
        net.parameter_posterior().query("x0")
        net.parameter_posterior().table("x0")
        pk.sklearn.NaiveBayes().fit(features, labels).predict_proba(features)
        pk.sklearn.TAN().fit(features, labels).predict_proba(features)
        """,
    )
    yield CATEGORICAL + REAL, "pk.sklearn.NetworkClassifier().fit(features, labels)"
    yield CONTINUOUS, "net.coefficients(outcome)"


def _resampling() -> _Groups:
    yield (
        ALL,
        """
        pk.bootstrap(frame, "hill_climb", replicates=2)
        pk.bootstrap(incomplete, "hill_climb", replicates=2)
        pk.cross_validate(frame, "hill_climb", folds=2)
        pk.bootstrap_effect(frame, cause, outcome, values=values, knowledge=tiers, replicates=10)
        pk.estimate_effect(frame, cause, outcome, dag, values=values)
        """,
    )
    yield CATEGORICAL + REAL, "pk.posterior(frame, max_parents=2)"


def _queries() -> _Groups:
    yield (
        ALL,
        """
        net.query("x0", evidence)
        net.most_probable(evidence)
        net.log_evidence(evidence)
        net.information("x0")
        net.effect(cause, outcome, values=values)
        learned.possible_effects(cause, outcome, values=values)
        net.sample(rows)
        net.sample(rows, evidence)
        net.predict(frame, "x0")
        net.predict(polars, "x0")
        numbered.predict(array, "0")
        net.predict(csv, "x0")
        net.predict(parquet, "x0")
        net.predict(incomplete, "x0")
        net.log_likelihood(frame)
        net.log_likelihood(incomplete)
        net.marginals(incomplete)
        net.impute(incomplete)
        net.imputations(incomplete, 2)
        net.save(output)
        pk.load(model)
        """,
    )
    yield CONTINUOUS + MIXED + REAL, 'net.quantiles(frame, "x1", [0.05, 0.95])'
    yield CATEGORICAL + REAL, "net.explore()\nnet.draw().svg\nnet.describe()"
    yield (
        CATEGORICAL,
        """
        net.sensitivity("x0", "s0", evidence)
        net.with_table("x0", net.table("x0"))
        pk.BayesianNetwork.from_pgmpy(net.to_pgmpy())
        pk.BayesianNetwork.from_pyagrum(net.to_pyagrum())
        """,
    )


def _graphs() -> _Groups:
    yield (
        CATEGORICAL,
        """
        pk.compare(dag, dag)
        dag.cpdag().to_dag()
        dag.cpdag().count_dags()
        dag.pag(["x2"])
        dag.moral()
        dag.d_separated("x0", "x1", ["x2"])
        dag.local_independencies()
        dag.with_arcs(remove=[(cause, outcome)])
        pk.DAG.from_networkx(dag.to_networkx())
        net.adjustment_set(cause, outcome)
        learned.oriented(dag.arcs)
        """,
    )


def _others() -> _Groups:
    yield ALL, "pk.learn_markov(frame)\npk.learn_dynamic(frame, lags=1)"
    yield (
        CATEGORICAL,
        """
        pk.fit_markov(markov.features, frame)
        markov.log_partition()
        markov.pseudo_log_likelihood(frame)
        markov.conditional_marginal_log_likelihood(frame)
        pk.learn_tractable(frame)
        pk.learn_tractable(frame, max_edges=3000, members=4)
        tractable.log_conditional(frame, ["x2", "x3"])
        tractable.probability_at_least(2, evidence)
        tractable.export_sdd(folder)
        """,
    )
    for model, kinds in {
        "trees": CATEGORICAL,
        "markov": CATEGORICAL + CONTINUOUS + REAL,
        "tractable": CATEGORICAL,
        "mixture": CATEGORICAL,
    }.items():
        yield (
            kinds,
            f"""
            {model}.query("x0", evidence)
            {model}.most_probable(evidence)
            {model}.predict(frame, "x0")
            {model}.log_likelihood(incomplete)
            {model}.sample(rows)
            {model}.save(output), pk.load(output)
            """,
        )
    yield (
        CATEGORICAL + CONTINUOUS + MIXED,
        """
        pk.bootstrap_dynamic(frame, lags=1, replicates=2)
        pk.cross_validate_dynamic(frame, lags=1, folds=2)
        dynamic.forecast(frame, 10)
        dynamic.marginals(incomplete)
        dynamic.log_likelihood(frame)
        dynamic.predict(frame, "x0")
        dynamic.sample(rows)
        dynamic.unroll(10)
        """,
    )


def _commands() -> _Groups:
    yield (
        CATEGORICAL + REAL,
        """
        pgmkit learn {csv} -o {output}
        pgmkit bootstrap {csv} --method hill_climb --replicates 2
        pgmkit predict {model} {parquet} x0 --probabilities
        pgmkit impute {model} {csv}
        pgmkit sample {model} -n {rows}
        pgmkit query {model} x0
        pgmkit check {model} {csv}
        """,
    )
    yield (
        CATEGORICAL,
        """
        pgmkit posterior {csv} --max-parents 2
        pgmkit effect {model} {cause} {outcome} --values s0 s1
        pgmkit information {model} x0
        pgmkit sensitivity {model} x0 s0
        pgmkit explore {model} -o {folder}/page.html
        pgmkit show {model}
        pgmkit compare {model} {model}
        pgmkit convert {model} {folder}/model.bif
        pgmkit forecast {dynamic_model} {csv} --steps 10
        pgmkit smooth {dynamic_model} {csv} x0
        """,
    )
