"""The scores of a graph on data. All are natural logs, and higher is better."""

import math
from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping
from dataclasses import dataclass, fields
from typing import ClassVar

from pgmkit import priors
from pgmkit._core.gaussian import WishartPrior
from pgmkit._core.regression import Criterion
from pgmkit._core.score import TableScore, TableScoreKind
from pgmkit.base.docstrings import documented
from pgmkit.base.errors import OptionError
from pgmkit.base.options import by_name, real_number
from pgmkit.options.prior_network import Network, PriorNetwork, checked_network

__all__ = [
    "AIC",
    "BIC",
    "FNML",
    "K2",
    "MDL",
    "QNML",
    "Auto",
    "BDe",
    "BDeu",
    "BDs",
    "BGe",
    "DirichletMixture",
    "Laplace",
    "LogLikelihood",
    "Score",
]

ScoreFunction = Callable[[str, tuple[str, ...]], float]

_OPTION_RANGE = (1e-12, 1e15)  # far from overflow and underflow in any table
_ALL_TYPES = ("categorical", "continuous", "count")


@dataclass(frozen=True)
class Score:
    """The base class of the built-in scores, each of which is a sum of one term for each node.

    An invalid option raises `OptionError` when the score is created.

    Examples:
        >>> import pgmkit as pk
        >>> isinstance(pk.scores.BIC(), pk.scores.Score)
        True
    """

    # What a score can do. Other code reads these traits, and never asks for its class.
    _column_types: ClassVar[tuple[str, ...]] = ("categorical",)
    _criterion: ClassVar[Criterion | None] = None  # for regressions that are fitted to rows
    _scores_gaussians: ClassVar[bool] = False  # in closed form, from cross-products
    _is_likelihood: ClassVar[bool] = False  # maximised, less `_per_parameter` for each
    _is_unpenalised: ClassVar[bool] = False  # so that no arc lowers it
    _is_equivalent: ClassVar[bool] = False  # the same for equivalent DAGs of tables
    _is_equivalent_on_gaussians: ClassVar[bool] = False
    _is_set_difference: ClassVar[bool] = False  # a table's is f(family) - f(parents)
    _counts_columns: ClassVar[bool] = False  # so that it depends on those outside the graph
    _chooses_forms: ClassVar[bool] = False  # so that a fit under it picks each node's from the data

    def __post_init__(self) -> None:
        least, most = _OPTION_RANGE
        for field in fields(self):
            if field.type is not float:
                continue
            value = real_number(field.name, getattr(self, field.name))
            if not least <= value <= most:
                raise OptionError(f"{field.name} must be from {least:g} to {most:g}; got {value}")
            object.__setattr__(self, field.name, value)

    def _for_tables(self, sample_size: float) -> TableScore:
        raise OptionError(f"{type(self).__name__} does not score categorical columns")

    def _for_gaussians(self) -> WishartPrior | None:
        return None

    def _per_parameter(self, sample_size: float) -> float:
        """`sample_size` is the weight of the rows where the child was not set; it may be zero."""
        return 0

    def _per_arc(self, columns: int) -> float:
        """What any arc adds to the log prior of a graph."""
        return 0

    def _by_arc(self, index: Mapping[str, int]) -> dict[tuple[int, int], float]:
        """What some arcs add besides, by the numbers of their parent and child."""
        return {}

    @property
    def _scores_trees(self) -> bool:
        return False

    @property
    def _prior_network(self) -> PriorNetwork | None:
        return None

    @property
    def _parameter_prior(self) -> priors.Prior | None:
        """The prior on tables that a model average should fit under, if the score implies one."""
        return None


@dataclass(frozen=True)
class PenalisedLikelihood(Score, ABC):
    """The maximised log-likelihood, less a penalty for each free parameter."""

    _column_types = _ALL_TYPES
    _criterion = Criterion.likelihood
    _is_likelihood = _is_set_difference = _scores_gaussians = _scores_trees = True
    _is_equivalent = _is_equivalent_on_gaussians = True

    @abstractmethod
    def _per_parameter(self, sample_size: float) -> float: ...

    def _for_tables(self, sample_size: float) -> TableScore:
        return TableScore(TableScoreKind.likelihood, self._per_parameter(sample_size), 1)


@dataclass(frozen=True)
class LogLikelihood(PenalisedLikelihood):
    """The maximised log-likelihood. No arc lowers it, so limit the parents when searching.

    Examples:
        >>> import pgmkit as pk
        >>> data = {"a": [0, 1] * 50, "b": [0, 1] * 50, "c": [0, 0, 1, 1] * 25}
        >>> round(pk.local_score(data, "a", score=pk.scores.LogLikelihood()), 2)
        -69.31
    """

    _is_unpenalised = True

    def _per_parameter(self, sample_size: float) -> float:
        return 0


@dataclass(frozen=True)
class AIC(PenalisedLikelihood):
    """Akaike's information criterion: the log-likelihood minus `penalty` for each parameter.

    Args:
        penalty: The cost of a free parameter. A higher cost gives fewer arcs.

    Examples:
        >>> import pgmkit as pk
        >>> data = {"a": [0, 1] * 50, "b": [0, 1] * 50, "c": [0, 0, 1, 1] * 25}
        >>> round(pk.local_score(data, "a", score=pk.scores.AIC()), 2)
        -70.31
    """

    penalty: float = 1.0

    def _per_parameter(self, sample_size: float) -> float:
        return self.penalty


@dataclass(frozen=True)
class BIC(PenalisedLikelihood):
    """The Bayesian information criterion: the log-likelihood minus ln(N) / 2 for each parameter.

    N is the number of rows, without those in which an intervention set the node.

    Args:
        penalty: A factor that multiplies the cost of a parameter. A higher one gives fewer arcs.

    Examples:
        >>> import pgmkit as pk
        >>> data = {"a": [0, 1] * 50, "b": [0, 1] * 50, "c": [0, 0, 1, 1] * 25}
        >>> round(pk.local_score(data, "a", score=pk.scores.BIC(penalty=2)), 2)
        -73.92
    """

    penalty: float = 1.0

    def _per_parameter(self, sample_size: float) -> float:
        return self.penalty * math.log(max(sample_size, 1)) / 2


@dataclass(frozen=True)
class MDL(BIC):
    """Minimum description length: BIC minus the log of the number of columns for each arc.

    Args:
        penalty: A factor that multiplies BIC's cost of a parameter.

    Examples:
        >>> import pgmkit as pk
        >>> data = {"a": [0, 1] * 50, "b": [0, 1] * 50, "c": [0, 0, 1, 1] * 25}
        >>> round(pk.local_score(data, "b", "a", score=pk.scores.MDL()), 2)
        -5.7
    """

    _counts_columns = _chooses_forms = True

    def _per_arc(self, columns: int) -> float:
        return -math.log(columns)


@dataclass(frozen=True)
class K2(Score):
    """The marginal likelihood with one pseudo-count in each cell (Cooper & Herskovits 1992).

    Examples:
        >>> import pgmkit as pk
        >>> data = {"a": [0, 1] * 50, "b": [0, 1] * 50, "c": [0, 0, 1, 1] * 25}
        >>> round(pk.local_score(data, "b", "a", score=pk.scores.K2()), 2)
        -7.86
    """

    _scores_trees = True

    def _for_tables(self, sample_size: float) -> TableScore:
        return TableScore(TableScoreKind.k2, 0, 1)


@dataclass(frozen=True)
@documented
class BDeu(Score):
    """The marginal likelihood with `ess` pseudo-counts spread evenly over each table.

    Args:
        {ess}

    Examples:
        >>> import pgmkit as pk
        >>> data = {"a": [0, 1] * 50, "b": [0, 1] * 50, "c": [0, 0, 1, 1] * 25}
        >>> round(pk.local_score(data, "b", "a", score=pk.scores.BDeu(ess=10)), 2)
        -14.09
    """

    ess: float = 1.0

    _is_equivalent = _is_set_difference = _scores_trees = True

    @property
    def _parameter_prior(self) -> priors.Prior:
        return priors.BDeu(self.ess)

    def _for_tables(self, sample_size: float) -> TableScore:
        return TableScore(TableScoreKind.bdeu, 0, self.ess)


@dataclass(frozen=True)
@documented
class BDe(Score):
    """The marginal likelihood under a Dirichlet prior that is centred on a prior network.

    Args:
        network: The prior network, which must consist of conditional probability tables (Heckerman
            et al. 1995). Without one, this score is BDeu.
        {ess}
        kappa: A factor of at most 1. The prior probability of a graph is multiplied by it for each
            arc that was added to the prior network or removed from it. A reversed arc counts twice.

    Examples:
        >>> import pgmkit as pk
        >>> data = {"a": [0, 1] * 50, "b": [0, 1] * 50, "c": [0, 0, 1, 1] * 25}
        >>> dag = pk.DAG(["a", "b", "c"], [("a", "b"), ("b", "c")])
        >>> believed = pk.fit(dag, data, prior=pk.priors.Dirichlet(10))
        >>> round(pk.local_score(data, "b", "a", score=pk.scores.BDe(believed, ess=10)), 1)
        -3.7
    """

    network: Network | None = None
    ess: float = 1.0
    kappa: float = 1.0

    _is_equivalent = True

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.kappa > 1:
            raise OptionError(f"kappa must be at most 1, which penalises nothing; got {self.kappa}")
        object.__setattr__(self, "network", checked_network(self.network))

    def _for_tables(self, sample_size: float) -> TableScore:
        """Without a network."""
        return BDeu(self.ess)._for_tables(sample_size)

    def _per_arc(self, columns: int) -> float:
        return math.log(self.kappa)

    def _by_arc(self, index: Mapping[str, int]) -> dict[tuple[int, int], float]:
        """Each node starts out paying for all its parents in the prior network, and pays for each
        that it takes. A parent that it has in both graphs earns both payments back.
        """
        if self.kappa == 1 or (network := self._prior_network) is None:
            return {}
        return {
            (index[parent], index[child]): -2 * math.log(self.kappa)
            for child in index
            for parent in network.parents(child)
            if parent in index
        }

    @property
    def _scores_trees(self) -> bool:
        return self.network is None

    @property
    def _prior_network(self) -> PriorNetwork | None:
        return None if self.network is None else self.network._as_prior()

    @property
    def _parameter_prior(self) -> priors.Prior:
        return priors.BDe(self.network, self.ess)


@dataclass(frozen=True)
@documented
class BDs(Score):
    """BDeu spread over only those configurations of the parents that occur (Scutari 2016).

    Args:
        {ess}

    Examples:
        >>> import pgmkit as pk
        >>> data = {"a": [0, 1] * 50, "b": [0, 1] * 50, "c": [0, 0, 1, 1] * 25}
        >>> round(pk.local_score(data, "b", "a", score=pk.scores.BDs()), 2)
        -3.39
    """

    ess: float = 1.0

    def _for_tables(self, sample_size: float) -> TableScore:
        return TableScore(TableScoreKind.bds, 0, self.ess)


@dataclass(frozen=True)
class QNML(Score):
    """Quotient normalised maximum likelihood (Silander et al. 2018).

    Examples:
        >>> import pgmkit as pk
        >>> data = {"a": [0, 1] * 50, "b": [0, 1] * 50, "c": [0, 0, 1, 1] * 25}
        >>> round(pk.local_score(data, "b", "a", score=pk.scores.QNML()), 1)
        -4.1
    """

    _is_equivalent = _is_set_difference = True

    def _for_tables(self, sample_size: float) -> TableScore:
        return TableScore(TableScoreKind.qnml, 0, 1)


@dataclass(frozen=True)
class FNML(Score):
    """Factorised normalised maximum likelihood (Silander et al. 2008).

    Examples:
        >>> import pgmkit as pk
        >>> data = {"a": [0, 1] * 50, "b": [0, 1] * 50, "c": [0, 0, 1, 1] * 25}
        >>> round(pk.local_score(data, "b", "a", score=pk.scores.FNML()), 1)
        -4.5
    """

    def _for_tables(self, sample_size: float) -> TableScore:
        return TableScore(TableScoreKind.fnml, 0, 1)


@dataclass(frozen=True)
class DirichletMixture(Score):
    """The marginal likelihood of each table, averaged over weak and strong Dirichlet priors.

    Some of the priors are centred on the child's marginal distribution. Configurations of the
    parents that never occur cost nothing, unless the table is huge. On categorical data, the
    default score is this score with a cost for each arc.

    Examples:
        >>> import pgmkit as pk
        >>> data = {"a": [0, 1] * 50, "b": [0, 1] * 50, "c": [0, 0, 1, 1] * 25}
        >>> round(pk.local_score(data, "b", "a", score=pk.scores.DirichletMixture()), 1)
        -4.4
    """

    def _for_tables(self, sample_size: float) -> TableScore:
        return TableScore(TableScoreKind.mixture, 0, 1)


@dataclass(frozen=True, kw_only=True)
class BGe(Score):
    """The marginal likelihood of a linear Gaussian network under a normal-Wishart prior.

    The prior expects variances near 1, so the score depends on the units of the columns.

    Args:
        mean_ess: The equivalent sample size of the prior on the means, which is centred on the
            sample means. bnlearn calls it `iss.mu`.
        precision_ess: The amount by which the degrees of freedom of the Wishart prior exceed the
            number of columns plus one.

    Examples:
        >>> import pgmkit as pk
        >>> data = {"x": [0.5, 1.5, 2.5, 3.5, 4.5], "y": [1.2, 2.9, 5.1, 6.8, 9.1]}
        >>> round(pk.local_score(data, "y", "x", score=pk.scores.BGe()), 2)
        -8.24
    """

    mean_ess: float = 1.0
    precision_ess: float = 1.0

    _column_types = ("continuous",)
    _scores_gaussians = _is_equivalent = _is_equivalent_on_gaussians = True

    def _for_gaussians(self) -> WishartPrior:
        return WishartPrior(self.mean_ess, self.precision_ess)


@dataclass(frozen=True)
class Laplace(Score):
    """The marginal likelihood of each regression, by Laplace's approximation, as in R's abn.

    Continuous columns are standardised. Each coefficient has a normal prior with variance 1000, and
    each precision has a Gamma(1, 5e-5) prior. A conditional probability table needs no
    approximation, and is scored by BDeu(1).

    Examples:
        >>> import pgmkit as pk
        >>> data = {"x": [0.5, 1.5, 2.5, 3.5, 4.5], "y": [1.2, 2.9, 5.1, 6.8, 9.1]}
        >>> round(pk.local_score(data, "y", "x", score=pk.scores.Laplace()), 1)
        -9.5
    """

    _column_types = _ALL_TYPES
    _criterion = Criterion.laplace
    _is_equivalent = _scores_trees = True

    def _for_tables(self, sample_size: float) -> TableScore:
        return BDeu()._for_tables(sample_size)


@dataclass(frozen=True)
class Auto(Score):
    """The default score, a penalised likelihood that suits columns of any type and distribution.

    It detects curved relationships, interactions and effects on the variance, and it allows for
    declared groups. Each arc costs the log of the number of columns, in addition to the cost of its
    parameters. If you name a `local_model`, this score is plain BIC.

    Args:
        penalty: A factor that multiplies ln(N) / 2, the basic cost of an arc's parameters. A higher
            one gives fewer arcs.

    Examples:
        >>> import pgmkit as pk
        >>> data = {"a": [0, 1] * 50, "b": [0, 1] * 50, "c": [0, 0, 1, 1] * 25}
        >>> pk.search(data, score=pk.scores.Auto(penalty=2)).cpdag.edges
        (('a', 'b'),)
    """

    penalty: float = 1.0

    _column_types = _ALL_TYPES
    _counts_columns = _chooses_forms = True


BY_NAME: dict[str, type[Score]] = {
    "auto": Auto,
    "loglik": LogLikelihood,
    "aic": AIC,
    "bic": BIC,
    "mdl": MDL,
    "k2": K2,
    "bdeu": BDeu,
    "bde": BDe,
    "bds": BDs,
    "qnml": QNML,
    "fnml": FNML,
    "dirichlet_mixture": DirichletMixture,
    "bge": BGe,
    "laplace": Laplace,
}


def traits_of(score: object) -> Score:
    """The score itself, or for a function one that claims nothing."""
    return score if isinstance(score, Score) else Score()


def for_local_model(score: Score | ScoreFunction, local_model: str) -> Score | ScoreFunction:
    """A named local model has a likelihood of its own, so there the default score is BIC."""
    return BIC(score.penalty) if isinstance(score, Auto) and local_model != "auto" else score


def checked_score(score: object) -> Score | ScoreFunction:
    if isinstance(score, type) and issubclass(score, Score):
        raise OptionError(f"score must be an object, not its class: write {score.__name__}()")
    if isinstance(score, Score) or callable(score):
        return score
    besides = "one of pgmkit.scores or a function (child, parents) -> float"
    return by_name("score", score, BY_NAME, besides=besides)()
