"""Exact inference beside pyAgrum and compiled-knowledge, with a fifth of the nodes observed."""

import pickle
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from typing import Any

import click
import numpy as np

import pgmkit as pk
import workloads
from inference_peers import seconds_each

PUBLIC = ["alarm", "hepar2", "pathfinder", "andes", "pigs", "munin2"]
GENERATED = ["random30", "random60"]
_WITHOUT_CK = {"andes", "pigs", "munin2"}  # to keep the run short
_PEER_ROWS = 200
_LABELS = {"pyagrum": "pyAgrum", "ck": "compiled-knowledge"}


def ask_peer(python: str, peer: str, job: Any) -> Any:
    """Its times and its marginals for the first row; None if it is not installed."""
    if subprocess.run([python, "-c", f"import {peer}"], capture_output=True).returncode:
        return None
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder) / "job"
        path.write_bytes(pickle.dumps(job))
        subprocess.run(
            [python, Path(__file__).with_name("inference_peers.py"), peer, path], check=True
        )
        return pickle.loads(path.with_suffix(".found").read_bytes())


def compare(name: str, net: pk.BayesianNetwork, ck_python: str) -> None:
    names, states = list(net.dag.topological_order()), net.states
    count = 20_000 if len(names) < 100 else 2000 if len(names) < 500 else 400
    random, drawn = np.random.default_rng(0), net.sample(count)
    seen = random.random((count, len(names))).argsort(axis=1) < len(names) / 5
    frame = drawn.to_pandas()[names].where(seen)
    rows = [
        {int(index): int(drawn.codes(names[index])[row]) for index in np.flatnonzero(mask)}
        for row, mask in enumerate(seen[:_PEER_ROWS])
    ]
    targets = [int(random.choice(np.flatnonzero(~mask))) for mask in seen[:_PEER_ROWS]]
    given = [{names[i]: states[names[i]][code] for i, code in row.items()} for row in rows]

    start = time.perf_counter()
    net.query(names[0], method="junction_tree")
    ours = [
        time.perf_counter() - start,
        seconds_each(lambda _: net.marginals(frame), 1) / count,
        seconds_each(lambda row: net.query(names[targets[row]], given[row]), len(rows)),
    ]
    found = net.marginals(frame[:1])
    first = np.concatenate([found[node][0] for node in names])
    print(f"| {name} | pgmkit | {' | '.join(f'{1e3 * s:,.4g}' for s in ours)} | |", flush=True)

    scopes = [[names.index(x) for x in (*net.dag.parents(node), node)] for node in names]
    job = scopes, [net.table(node) for node in names], rows, targets
    for peer, python in (("pyagrum", sys.executable), ("ck", ck_python)):
        if (peer == "ck" and name in _WITHOUT_CK) or not (result := ask_peer(python, peer, job)):
            continue
        cells = [f"{1e3 * s:,.4g} ({s / own:,.1f})" for s, own in zip(result[0], ours, strict=True)]
        difference = abs(first - result[1]).max()
        print(f"| | {_LABELS[peer]} | {' | '.join(cells)} | {difference:.0e} |", flush=True)


@click.command(help=__doc__)
@click.argument("networks", nargs=-1)
@workloads.data_option
@click.option("--ck-python", default=sys.executable, help="A Python with compiled-knowledge.")
def main(networks: tuple[str, ...], data: Path | None, ck_python: str) -> None:
    print("| network | contender | first answer | batch, a row | one query | difference |")
    print("|---|---|--:|--:|--:|--:|")
    for name in networks or (PUBLIC if data else GENERATED):
        compare(name, workloads.network(name, data), ck_python)


if __name__ == "__main__":
    main()
