"""Scores and priors for tables, against BIC with BDeu(1), on samples of known networks.

Each cell is a geometric mean over the samples, of the divergence from the true network or of the
structural Hamming distance plus one, as a share of that of the first row.
"""

import functools
import math
from collections import defaultdict
from pathlib import Path
from statistics import geometric_mean
from typing import Any

import click

import pgmkit as pk
import workloads

_PUBLIC = {"child": 500, "insurance": 1000, "alarm": 1000} | dict.fromkeys(
    ("hepar2", "hailfinder", "win95pts", "water", "barley", "mildew", "pathfinder"), 5000
)
_GENERATED = {"random20": 500, "random40": 1000, "random60": 5000}
_TEST_ROWS = 20_000
_MAX_PARENTS = 6  # or some rivals would choose tables too large to fit
_RIVALS = ("bic", "bdeu", "bds", "k2", "qnml", "fnml")
_PRIORS = {
    "BDeu(1)": pk.priors.BDeu(1),
    "BDeu(10)": pk.priors.BDeu(10),
    "Dirichlet(0.5)": pk.priors.Dirichlet(0.5),
    "Hierarchical()": pk.priors.Hierarchical(),
}


def _arc_costs(columns: int, parents: int) -> float:
    return -parents * (math.log(columns) + 1)


def _searches(columns: int, has_rivals: bool) -> dict[str, dict[str, Any]]:
    charged = {
        "structure_prior": functools.partial(_arc_costs, columns),
        "max_parents": _MAX_PARENTS,
        "method": pk.methods.Order(restarts=0, max_steps=300),
    }
    rivals = (*_RIVALS, "dirichlet_mixture") if has_rivals else ()
    return {
        "`bic`": {"score": "bic"},
        **{f"`{name}`, arc costs, short search": {"score": name, **charged} for name in rivals},
        "`auto`": {},
    }


@click.command(help=__doc__)
@workloads.data_option
@click.option("--samples", default=1, show_default=True, help="Of each network and size.")
@click.option("--scale", type=float, multiple=True, default=(0.25, 1), show_default=True)
@click.option("--rivals/--no-rivals", default=True, help="Whether to run the other named scores.")
@click.option("--seed", default=1, show_default=True, help="That of the first sample.")
def main(
    data: Path | None, samples: int, scale: tuple[float, ...], rivals: bool, seed: int
) -> None:
    results: dict[str, list[list[float]]] = defaultdict(list)
    for name, rows in (_PUBLIC if data else _GENERATED).items():
        truth = workloads.network(name, data, seed)
        test = truth.sample(_TEST_ROWS, seed=seed + samples)
        best = truth.log_likelihood(test).mean()
        for share in scale:
            for sample in range(seed, seed + samples):
                table = truth.sample(round(share * rows), seed=sample)
                for label, options in _searches(len(table.names), rivals).items():
                    dag = pk.search(table, **options).dag
                    networks = (pk.fit(dag, table, prior=prior) for prior in _PRIORS.values())
                    divergences = [best - net.log_likelihood(test).mean() for net in networks]
                    results[label].append([pk.compare(dag, truth.dag).shd + 1, *divergences])

    print(f"| score | total SHD | SHD + 1 | {' | '.join(_PRIORS)} | worst |")
    print(f"|---|{'--:|' * (len(_PRIORS) + 3)}")
    for label, found in results.items():
        shares = [
            [own[0] / old[0], *(divergence / old[1] for divergence in own[1:])]
            for own, old in zip(found, results["`bic`"], strict=True)
        ]
        cells = [*map(geometric_mean, zip(*shares, strict=True)), max(own[-1] for own in shares)]
        total = sum(own[0] - 1 for own in found)
        print(f"| {label} | {total:,} | {' | '.join(f'{cell:.2f}' for cell in cells)} |")


if __name__ == "__main__":
    main()
