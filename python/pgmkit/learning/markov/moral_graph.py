"""The edges that a Bayesian network calls for, as a limit on those of a Markov network.

Where some columns nearly determine others, the L1 penalty that predicts best admits many false
edges. A directed search has the exact likelihood, and tells them from the true ones.
"""

import numpy as np

from pgmkit.base.errors import Interrupted
from pgmkit.base.warn import collected
from pgmkit.independence.tester import Flags
from pgmkit.learning.markov.trainer import Trainer
from pgmkit.learning.structure.searching import run_search
from pgmkit.methods import Order


def moral_edges(trainer: Trainer) -> Flags:
    """Marks the pairs of columns that are joined in the moral graph of a learned network."""
    context, number = trainer.context, {name: at for at, name in enumerate(trainer.names)}
    try:
        with collected():
            found = run_search(
                trainer.dataset,
                Order(restarts=0),
                needs_score=False,
                seed=context.seed,
                threads=context.threads,
                time_limit=context.seconds_left,
                progress=lambda _: context.report(),
                memory_limit=context.memory_limit,
            )
    except Interrupted:
        raise KeyboardInterrupt from None
    context.check()
    joined = np.zeros((len(number),) * 2, bool)
    for first, second in found.dag.moral().edges:
        joined[number[first], number[second]] = joined[number[second], number[first]] = True
    return joined
