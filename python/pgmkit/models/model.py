"""The verbs that all kinds of model share."""

from pgmkit.models.batches import BatchVerbs
from pgmkit.models.pictures import PictureVerbs


class Model(PictureVerbs, BatchVerbs):
    """A distribution over named variables that answers questions.

    Every verb takes a `method`, and the options `samples`, `seed`, `unseen`, `threads`,
    `time_limit`, `progress` and `memory_limit`. A network with random intercepts also takes the
    `group` that a question is about, or the `groups` of its rows.
    """
