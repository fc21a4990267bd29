"""The entries that many docstrings share, and the decorator that puts them in."""

import re
from typing import TypeVar

_Item = TypeVar("_Item")

# A key is the name of a parameter or an error. A prefix tells its meanings apart.
_ENTRIES = {
    # Long calls.
    "seed": "Fixes every random choice and tie.",
    "threads": """By default, the cores that the process may use. Without a time limit, their
    number never changes the result.""",
    "time_limit": "Seconds, after which the call returns its best result so far.",
    "strict.time_limit": "Seconds, after which the call raises `TooLarge`.",
    "progress": """True, False, or a function that takes a `Progress`. By default a bar appears in
    a terminal or notebook after a second.""",
    "memory_limit": "Bytes. A job that needs more raises `TooLarge` before it allocates.",
    "executor": """A `concurrent.futures.Executor` or a Dask client that shares out the work. It
    never changes the result.""",
    # Tables.
    "data": "A `Dataset`, or anything that makes one: a path, a frame, a dict or an array.",
    "rows": """A `Dataset`, or anything that makes one. Columns and states are matched to the
    model's by name.""",
    # Searches.
    "search.method": """A name, such as "tabu" or "pc", or one of `pgmkit.methods`. "auto" is exact
    search where that is about as cheap as the order search, and otherwise that.""",
    "score": """A name, such as "bic" or "bdeu", one of `pgmkit.scores`, or a function
    (child, parents) -> float. The default, "auto", is a penalised likelihood that suits
    columns of any type and shape.""",
    "local_model": """The form of the nodes. "auto", the default, leaves it to the data, or under a
    named score gives a table to a categorical family and a linear regression to any other.
    "additive" gives every node a linear regression. "conditional_gaussian" gives a continuous
    node one for each configuration of its categorical parents. "tree" has a decision tree in
    place of each table.""",
    "random_intercept": """Whether each regression has an offset for each of the data's groups. The
    default score allows for declared groups without being asked.""",
    "knowledge": "A `Knowledge` with the arcs that are required, forbidden or likely.",
    "max_parents": "One limit for all nodes, or a dict with limits for some. By default, none.",
    "structure_prior": """The prior over graphs: "uniform", the default; "size", for which each
    number of parents is equally likely; or a function from that number to a node's log prior.""",
    "start": "The DAG to start from, in place of the empty one.",
    "starts": "How many whole searches to run, with different seeds. The best wins. By default 1.",
    "test": """The test of independence: "g2", "chi2", either with "_adjusted", or "g2_calibrated"
    for categorical columns; "fisher_z" for numeric ones; "likelihood_ratio" for any; or a
    function (x, y, given) -> p-value. "auto" is calibrated G² for categorical columns, Fisher's
    z for linear Gaussian ones, and otherwise a test on functions of the ranks, which also finds
    curved dependence and allows for declared groups.""",
    "alpha": "The level of each test. A lower one gives fewer edges.",
    "blanket.alpha": """The level of each test. By default 0.01, or 0.05 shared among the other
    columns if that is less, so that a wide table brings no more false members than a narrow
    one.""",
    "max_order": "The most columns that a test is given.",
    "climb.restarts": "How many more runs to make, each from the best graph so far, perturbed.",
    "climb.perturb": """The random removals and reversals before a restart; by default half the
    columns.""",
    "climb.max_steps": "The most arc changes in a run. By default, no limit.",
    "population.restarts": """How many fresh populations to try: by default none, or as many as the
    time limit allows.""",
    "population": "The number of individuals, ants or particles.",
    "generations": "How many times a run renews them.",
    # Fits.
    "prior": """One of `pgmkit.priors`: each table is the posterior mean under it. None is maximum
    likelihood, with tables and linear regressions only. The default is `Hierarchical()`, or
    `Shrinkage()` for trees. If you pass a prior, no semiparametric node replaces a table.""",
    "latent": """For each node that was never observed, its number of states, a list of them, or
    "continuous". Any column of that name is ignored.""",
    "em.restarts": "With latent nodes, the random starts of EM besides the first.",
    "max_iterations": "Ends EM early, with a warning.",
    "tolerance": "Exact EM has converged once two iterations gain less than this for each row.",
    "em.time_limit": "Seconds. It ends EM early, with a warning.",
    "ess": "The equivalent sample size: how many rows the prior is worth.",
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
    "static": "The columns that stay the same throughout a sequence, such as sex.",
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
    "X": "The features: a frame, an array or a `Dataset`, with a row for each case.",
    "y": "The class of each row.",
    "classifier.alpha": """The pseudo-count of every cell of every table, the class's included, or
    one of `pgmkit.priors`. Zero is maximum likelihood, and "auto" the default prior of `fit`.""",
    "classifier.types": """As for a `Dataset`: one type for all features, or a dict by name or, for
    an array, by position.""",
    "classifier.unseen": 'What a state that training never saw is: "missing", or an "error".',
    "classes_": "The classes, in the order of the columns of `predict_proba`.",
    "network_": "The fitted `BayesianNetwork`.",
    "target_": """The class's node in it: the name of y, or "class".""",
    "notes_": "What the fit noticed about its parameters, such as collinear features.",
    # Errors.
    "OptionError": "If a name is unknown, or an argument is not one of those allowed.",
    "DataError": "If the table cannot be used as it is.",
    "KnowledgeError": "If the knowledge contradicts itself or does not fit the data.",
    "ImpossibleEvidence": "If the evidence has probability zero.",
    "Unidentified": "If what setting a node does rests on an undecided direction or a latent node.",
    "TooLarge": "If the job passes a limit of size, memory or time.",
    "Interrupted": "On Ctrl-C. Its `result` is the best so far, or None.",
    "evidence.DataError": "If a value is not one that its node can take.",
    "node.OptionError": "If there is no such node.",
    "extra.ImportError": "If a library that this needs is missing. It says how to install that.",
    "save.FormatError": "If the extension is unknown, or its format cannot hold this.",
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
