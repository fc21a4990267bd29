"""Prints PySDD's weighted counts on exported models. A bad file would end the process."""

import json
import sys
from pathlib import Path

from pysdd.sdd import SddManager, Vtree


def counts(folder, rows):
    side = json.loads((folder / "weights.json").read_text("utf-8"))
    manager = SddManager.from_vtree(Vtree.from_file(bytes(folder / "model.vtree")))
    root = manager.read_sdd_file(bytes(folder / "model.sdd"))
    found = []
    for row in rows:
        counter = root.wmc(log_mode=False)
        for variable, (positive, negative) in enumerate(side["weights"], 1):
            counter.set_literal_weight(variable, positive)
            counter.set_literal_weight(-variable, negative)
        for node in side["nodes"]:
            for state, literal in zip(node["states"], node["literals"], strict=True):
                if row.get(node["name"], state) != state:
                    counter.set_literal_weight(literal, 0)
        found.append(counter.propagate())
    return {"counts": found, "decisions": root.count()}


if __name__ == "__main__":
    json.dump([counts(Path(folder), rows) for folder, rows in json.load(sys.stdin)], sys.stdout)
