"""The entries that many docstrings share, and the decorator that puts them in."""

import re
from typing import TypeVar

_Item = TypeVar("_Item")

# A key is the name of a parameter or an error. A prefix tells its meanings apart.
_ENTRIES = {
    # Long calls.
    "seed": "The seed for random choices and for breaking ties.",
    "threads": """The number of threads. The default is the number of cores that the process may
    use. Without a time limit, it never changes the result.""",
    "time_limit": "The number of seconds after which the call returns its best result so far.",
    "strict.time_limit": "The number of seconds after which the call raises `TooLarge`.",
    "progress": """Whether to show a progress bar, or a function that is called with a `Progress`.
    By default a bar appears in a terminal or notebook after a second.""",
    "memory_limit": """The memory limit in bytes. A job that needs more raises `TooLarge` before it
    allocates the memory.""",
    "executor": """A `concurrent.futures.Executor` or a Dask client that distributes the work. It
    never changes the result.""",
    # Tables.
    "data": "A `Dataset`, or the path, data frame, dict of columns or array to make one from.",
    "rows": """A `Dataset`, or the path, data frame, dict of columns or array to make one from. Its
    columns and states are matched to those of the model by name.""",
    # Searches.
    "search.method": """The search method. Give a name, such as "tabu" or "pc", or an object from
    `pgmkit.methods`. "auto" runs exact search on small problems, and otherwise a local search over
    orders of the variables.""",
    "score": """The score to maximise. Give a name, such as "bic" or "bdeu", an object from
    `pgmkit.scores`, or a function (child, parents) -> float. The default, "auto", is a penalised
    likelihood that suits columns of any type and distribution.""",
    "local_model": """The kind of distribution that each node has. The default, "auto", chooses it
    from the data. With a named score, "auto" gives a conditional probability table (CPT) to a
    categorical node with categorical parents, and a generalised linear model to any other node.
    "additive" gives every node a generalised linear model. "conditional_gaussian" gives a
    continuous node a linear regression for each configuration of its categorical parents. "tree"
    replaces each CPT with a decision tree.""",
    "random_intercept": """Whether each regression has a random intercept for the groups of the
    data. The default score allows for declared groups unless this is False.""",
    "knowledge": "A `Knowledge` that says which arcs are required, forbidden or probable.",
    "max_parents": """The largest number of parents that a node may have, as one number or a dict by
    node. By default there is no limit.""",
    "structure_prior": """The prior over graphs. The default is "uniform". Under "size", every
    number of parents is equally likely. You can also give a function from a node's number of
    parents to its log prior.""",
    "start": "The DAG from which to start. By default it is the graph without arcs.",
    "starts": """The number of independent searches, of which the best is returned. The default is
    1. The searches share any time limit.""",
    "test": """The test of conditional independence. For categorical columns there are "g2", "chi2",
    "g2_adjusted", "chi2_adjusted" and "g2_calibrated". "fisher_z" is for numeric columns, and
    "likelihood_ratio" is for any. "auto" uses calibrated G² for categorical data, Fisher's z for
    linear Gaussian data, and otherwise a rank-based test that detects curved dependence and allows
    for groups. You can also give a function (x, y, given) that returns a p-value, or True for
    independence.""",
    "alpha": "The significance level of each test. A lower level gives fewer edges.",
    "blanket.alpha": """The significance level of each test. The default is the smaller of 0.01 and
    0.05 divided by the number of other columns, which limits false discoveries in wide data.""",
    "max_order": "The size of the largest conditioning set.",
    "climb.restarts": """The number of further runs. Each starts from a random perturbation of the
    best graph so far.""",
    "climb.perturb": """The number of arcs that are removed or reversed at random before a restart.
    The default is half the number of columns.""",
    "climb.max_steps": """The largest number of arc changes in one run. By default there is no
    limit.""",
    "population.restarts": """The number of further runs, each with a new population. The default is
    none, or as many as the time limit allows.""",
    "population": "The number of individuals, ants or particles.",
    "generations": "The number of generations in one run.",
    # Fits.
    "prior": """The Dirichlet prior of the conditional probability tables, from `pgmkit.priors`. The
    default is `Hierarchical()`, or `Shrinkage()` for trees. If you pass a prior, no table is
    replaced by a semiparametric model. None gives maximum likelihood, and allows only tables and
    generalised linear models.""",
    "latent": """The nodes that were never observed, as a dict. Give each its number of states, a
    list of its states, or "continuous". A column with the same name is ignored.""",
    "em.restarts": "The number of further random starts of EM, if there are latent nodes.",
    "max_iterations": "The largest number of EM iterations. Reaching it gives a warning.",
    "tolerance": """Exact EM has converged when two iterations together raise its objective by less
    than this amount for each row.""",
    "em.time_limit": "The number of seconds after which EM stops early, with a warning.",
    "ess": "The equivalent sample size, which is the number of rows that the prior is worth.",
    # Resampling.
    "replicates": "The number of bootstrap samples.",
    "by": """The unit that is resampled: "row" or "group". By default it is the group, if the data
    have groups.""",
    "resampling.threads": """The total number of threads. With an executor, it is the number for
    each search, and the default is 1.""",
    "resampling.time_limit": """The limit for the whole call, in seconds. The result has the
    replicates or folds that have finished by then.""",
    "resampling.score": """A name, such as "bic", or one of `pgmkit.scores`. The default is "auto".
    A function is refused, because it could not tell which rows were drawn.""",
    "resampling.cpdag": """If the method is a DAG, this says which of its directions are undecided,
    as it does in `fit`.""",
    # Queries.
    "target": "The name of a node, or several names for their joint distribution.",
    "given": """The evidence, as a dict by node. Each entry is a value, a `Between`, or for soft
    evidence a dict with the likelihood of each state. None or NaN means unobserved.""",
    "do": """The interventions, as a dict by node. Each entry is a value, or a dict of probabilities
    by state, which sets the node at random. Only a Bayesian network accepts them.""",
    "query.method": """The inference algorithm. It is "auto", one of the exact methods
    "junction_tree" and "elimination", or an approximate method such as "likelihood_weighting",
    "gibbs" or "loopy".""",
    "samples": "The number of draws, if sampling is needed. In a batch, it applies to each row.",
    "unseen": """How to treat a state that the model does not know: as an "error", which is the
    default, or as "missing".""",
    "group": """With random intercepts, the group that the question is about. By default it is about
    a new group.""",
    "groups": """With random intercepts, the name of the column of groups, or a label for each row.
    The default is a Dataset's own groups, or else the column that the fit used.""",
    "cause": "The node to intervene on.",
    "unobserved": """The name or names of the nodes that must be treated as unmeasured. By default
    these are the latent nodes.""",
    "outcome": "The node on which the effect is measured.",
    "values": """The two values of the cause to compare, as (control, treatment). They may be
    omitted if the cause has two states in a natural order, such as 0 and 1, "no" and "yes", or
    "low" and "high". For a count, or in a linear Gaussian network, the default is (0, 1).""",
    "level": "The confidence or credible level of each interval, between 0 and 1.",
    # Time series.
    "lags": 'The greatest lag that a link may have, or "auto" to choose it from the data.',
    "time": """The column of numbers, dates or times that orders the rows. The time step is the most
    common difference between successive times, and may be a number of calendar months or weekdays.
    Steps may be skipped, but no time may be repeated or lie off the grid by more than 2% of a step.
    By default the rows are consecutive steps.""",
    "sequence": """The column that tells sequences apart, such as a patient's number. The default is
    a Dataset's groups. Without either, all the rows form one sequence.""",
    "static": """The columns that stay the same throughout a sequence, such as sex. With ten
        sequences or more, any other such column is taken as static too, with a warning.""",
    "dynamic.knowledge": """A `Knowledge`, whose arcs may be triples (parent, lag, child). A plain
    pair refers to every lag, except that a required pair refers to lag 0. Tiers order the series
    within a step.""",
    "dynamic.latent": """For each hidden series, its number of states or a list of them. Each is a
    Markov chain, and is fitted by EM.""",
    "query.time": "The column of times, if it is not the one that the network was learned with.",
    "query.sequence": """The column that tells sequences apart, if it is not the one that the
    network was learned with.""",
    "dynamic.method": """"auto" is exact where possible, and "particles" always uses a particle
    filter.""",
    "dynamic.samples": """The number of particles, if a particle filter is used. The default is
    10,000.""",
    # Graphs and pictures.
    "separation.x": "A node's name, or several.",
    "separation.y": "Another node's name, or several.",
    "separation.given": "The nodes that are observed: one name or several.",
    "picture.path": "A .svg, .png or .pdf file to write. Leave it out in a notebook.",
    "around": "Show only the neighbourhood of this node, or of these.",
    "steps": "How many links away the neighbourhood reaches. The default is 2.",
    "picture.max_nodes": """The largest number of nodes to show. A larger graph is cut down to a
    neighbourhood. The default is 100 for a whole graph and 30 for a neighbourhood, or 40 and 16 if
    the nodes show distributions.""",
    "picture.tiers": """Lists of nodes, earliest first, or a dict of such lists by label. Each tier
    is drawn as a band. A learned model uses the tiers of its knowledge unless you pass `[]`.""",
    "picture.groups": """Lists of nodes, a dict of such lists by label, or a dict with each node's
    label. Each of up to 18 groups gets a colour and an entry in the legend.""",
    "layout": (
        '"layers" puts parents before children, and "force" draws linked nodes together. "auto" is '
        '"force" for a dense or undirected graph.'
    ),
    "labels": """Whether to write each link's number on it, where there is room. By default only
    probabilities are written, and only if there are at most 30 links.""",
    "title": "The heading of the picture.",
    "describe.max_nodes": "The largest number of nodes to list. By default all are listed.",
    # Classifiers.
    "X": """The features, as a data frame, an array, a `Dataset`, a list of rows, or a dict that
    holds one row. Columns are matched by name if they have names, and otherwise by position.""",
    "y": "The class of each row.",
    "classifier.alpha": """The pseudo-count of every cell of every table, or a prior from
    `pgmkit.priors`. Unlike in scikit-learn's `CategoricalNB`, it also smooths the distribution of
    the class. Zero gives maximum likelihood, and "auto" gives the default prior of
    `pgmkit.fit`.""",
    "classifier.types": """The types of the features, as for a `Dataset`. Give one type for all of
    them, or a dict by name or position.""",
    "classifier.unseen": """How to treat a state that did not occur in training: as "missing", or as
    an "error".""",
    "classes_": "The classes, in the order of the columns of `predict_proba`.",
    "network_": "The fitted `BayesianNetwork`.",
    "target_": """The name of the class's node in the network. It is the name of y if that has one,
    and otherwise "class".""",
    "notes_": "Remarks on the fitted parameters, such as that some features are collinear.",
    # Errors.
    "OptionError": "If a name is unknown, or an argument is not one of those allowed.",
    "DataError": "If the data cannot be used as they are.",
    "KnowledgeError": "If the knowledge contradicts itself or does not fit the data.",
    "ImpossibleEvidence": "If the evidence has probability zero.",
    "Unidentified": """If the result of an intervention depends on an undecided direction or a
    latent node.""",
    "TooLarge": "If the job exceeds a limit on size, memory or time.",
    "Interrupted": "If you press Ctrl-C. Its `result` is the best result so far, or None.",
    "evidence.DataError": "If a value is not one that its node can take.",
    "node.OptionError": "If there is no such node.",
    "extra.ImportError": "If a required library is missing. The message says how to install it.",
    "save.FormatError": "If the extension is unknown, or its format cannot hold this object.",
    "NotFittedError": "If `fit` has not been called.",
}

_PLACEHOLDER = re.compile(r"^( *)\{([A-Za-z][\w., ]*)\}$", re.MULTILINE)


def documented(item: _Item) -> _Item:
    """Replaces each line such as `{seed, threads}` in the docstring by those shared entries."""
    if item.__doc__:  # python -OO drops them
        item.__doc__ = _PLACEHOLDER.sub(_entries, item.__doc__)
    return item


def _entries(placeholder: re.Match[str]) -> str:
    indent, keys = placeholder.groups()
    text = "\n".join(f"{key.rpartition('.')[2]}: {_ENTRIES[key]}" for key in keys.split(", "))
    return indent + text.replace("\n", "\n" + indent)
