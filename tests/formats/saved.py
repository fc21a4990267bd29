"""The files that this folder keeps, and the answers that they gave when they were saved.

After adding a file, record its answers: `cd tests && python -m formats.saved`.
"""

import json
from pathlib import Path

import pgmkit as pk

FOLDER = Path(__file__).parent
FILES = sorted(path for path in FOLDER.iterdir() if path.is_file() and path.suffix != ".py")
ANSWERS = FOLDER / "answers"


def is_cache(path):
    return path.suffix == ".jkl" or b'"pgmkit score cache"' in path.read_bytes()


def answers(path, rows=None):
    """A cache's scores; or a model's nodes, and what it makes of some complete rows."""
    if is_cache(path):
        cache = pk.ScoreCache.load(path)
        sets = {name: cache.parent_sets(name) for name in cache.names}
        numbers = {f"{name} | {parents}": v for name in sets for parents, v in sets[name].items()}
        return {"nodes": repr(cache.names), "rows": None, "numbers": numbers}
    model = pk.load(path)
    if isinstance(model, pk.PAG):
        return {
            "nodes": repr(
                (model.nodes, [(*e, model.mark(*e), model.mark(*e[::-1])) for e in model.edges])
            ),
            "rows": None,
            "numbers": {},
        }
    rows = rows or model.sample(3).to_arrow().to_pydict()
    numbers = {f"row {row}": value for row, value in enumerate(model.log_likelihood(rows))}
    if isinstance(model, pk.Model) and len(model.states) == len(model.types):
        for name in model.states:
            numbers[f"first state of {name}"] = model.query(name).values[0]
    for group in getattr(model, "group_labels", ()):
        numbers[f"group {group}"] = model.log_likelihood(rows, groups=[group] * 3).sum()
    return {"nodes": repr((model.types, model.states)), "rows": rows, "numbers": numbers}


def answers_file(path):
    return ANSWERS / f"{path.name}.json"


if __name__ == "__main__":
    for new in (path for path in FILES if not answers_file(path).exists()):
        answers_file(new).write_text(json.dumps(answers(new), default=str) + "\n")
