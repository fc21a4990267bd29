"""Feeding our parsers damaged input. Only pgmkit's own errors may come out.

For a long run: `cd tests && python -m robustness.fuzz SECONDS [SEED [PART OF A TARGET'S NAME]]`.
It takes in every file of tests/formats by itself.
"""

import contextlib
import faulthandler
import functools
import itertools
import os
import resource
import shlex
import shutil
import sys
import tempfile
import time
import traceback
import warnings
from pathlib import Path
from random import Random

from click.testing import CliRunner

import pgmkit as pk
from formats.saved import FILES, FOLDER, is_cache
from pgmkit.cli import main
from robustness.mutating import WORDS, mutate, splice
from robustness.table_files import NEW_ROWS, SERIES, TABLE, table_files

LIMITS = {"memory_limit": 1e8, "threads": 1, "time_limit": 1}
MODELS = {
    "tables.json": "version-1.json",
    "mixed.json": "version-1-random-intercepts.json",
    "dated.json": "version-2-tiers-and-types.json",
    "shapes.json": "version-2-semiparametric.json",
    "sales.json": "version-2-dynamic-seasons.json",
}
COMMANDS = {
    "knowledge": "learn t.csv -o m.json --required a b --forbidden c a --tiers a,c --tiers b,n "
    "--covariates w --arc-priors c b 0.7 --max-parents b=3 --structure-prior size",
    "reading": "learn t.csv -o m.json --columns a,b,c,n --types n=continuous --states b=0,1,2 "
    "--weights w --missing ? --separator , --skip-rows 0 --encoding utf-8 "
    "--discretise quantile --bins n=2",
    "evidence": "query tables.json ok --given 0=1 --likelihood größe '(0, 5]' 0.5 --samples 50",
    "numbers": "query mixed.json ill --given age=40.5 --given visits=2 --do weight=70 --group A "
    "--samples 50 --seed 1",
    "ranges": "query shapes.json cost --between x -1 1.5 --between rating 2 - --given side=left "
    "--quantiles 0.1,0.9 --probability 0 10 --samples 50",
    "dates": "query dated.json urban --between day 2024-06-01 2024-09-01 --given grade=mid "
    "--randomise region 1 0.5 --randomise region 2 0.5 --samples 50",
    "effect": "effect shapes.json x visits --values 0 1 --orient x visits --causal --samples 50",
    "lags": "learn sales.csv -o m.json --model dynamic --time month --sequence shop --static kind "
    "--lags 2 --required 'sales[t-2]' sales --forbidden kind sales --score bic",
    "forecast": "forecast sales.json sales.csv --steps 2 --level 0.8 --do sales=1,2.5 --samples 20",
}


def try_model(path):
    model = pk.load(path, memory_limit=LIMITS["memory_limit"])
    repr(model)
    model.save(path.with_name("again.json"))
    try:
        pk.load(path.with_name("again.json"))
    except pk.FormatError as error:
        raise AssertionError("it saved a file that it cannot read") from error
    model.describe()
    if isinstance(model, pk.PAG):
        for cause, outcome in itertools.permutations(model.nodes[:3], 2):
            with contextlib.suppress(pk.Unidentified):
                model.adjustment_set(cause, outcome)
        return
    rows, quick = model.sample(2, **LIMITS), {"samples": 20, **LIMITS}
    model.log_likelihood(rows, **LIMITS)
    first, *_, last = [*model.types] * 2
    if isinstance(model, pk.DynamicNetwork):
        repr(model.forecast(rows, 2, **quick))
        model.marginals(rows, **quick)
        model.unroll(3)
        return
    repr(model.query(first, **quick))
    incomplete = {last: rows.to_arrow()[last].to_pylist()}
    model.marginals(incomplete, **quick)
    model.impute(incomplete, **quick)
    model.most_probable(**quick)


def try_cache(path):
    cache = pk.ScoreCache.load(path, memory_limit=LIMITS["memory_limit"])
    repr(cache)
    cache.save(path.with_name("again.json"))
    repr(pk.search(cache, **LIMITS))


def try_checkpoint(path):
    rows = {"a": list("xy" * 9), "b": list("xy" * 9), "c": list("xyy" * 6)}
    repr(pk.bootstrap(rows, "hill_climb", replicates=2, threads=1, checkpoint=path))


def try_table(path):
    repr(pk.Dataset(path))


def try_series(path):
    repr(pk.learn_dynamic(path, 1, "month", "shop", ["kind"], score="bic", **LIMITS))


def try_new_rows(path):
    pk.load(path.with_name("dated.json")).predict(path, "urban", samples=20, **LIMITS)


def damaged_file(path, content, attempt, random):
    path.write_bytes(mutate(random, content))
    attempt(path)


def damaged_command(folder, line, random):
    words = shlex.split(line)
    for _ in range(random.choice([1, 1, 2])):
        at = random.choice([at for at in range(2, len(words)) if not words[at].startswith("--")])
        pieces = [piece for part in words[at].partition("=") for piece in part.partition(",")]
        changed = "".join(splice(random, list(filter(None, pieces)) or [""], WORDS))
        if words[at - 1] != "-o":
            words[at] = random.choice([changed, changed, random.choice(words[2:])])
    (folder / "command").write_text(shlex.join(words))
    with contextlib.chdir(folder):
        CliRunner().invoke(main, [*words, "--time-limit", "1"], catch_exceptions=False)


def targets(folder):
    """Functions by name. Each makes one input, leaves it in `folder`, and tries it."""
    (folder / "t.csv").write_bytes(TABLE)
    (folder / "sales.csv").write_bytes(SERIES)
    for name, saved in MODELS.items():
        shutil.copy(FOLDER / saved, folder / name)
    try_checkpoint(folder / "checkpoint")
    files = {
        "checkpoint": ((folder / "checkpoint").read_bytes(), try_checkpoint),
        **{p.name: (p.read_bytes(), try_cache if is_cache(p) else try_model) for p in FILES},
        **{name: (content, try_table) for name, content in table_files().items()},
        "series.csv": (SERIES, try_series),
        "new-rows.csv": (NEW_ROWS, try_new_rows),
    }
    return {
        **{name: functools.partial(damaged_file, folder / name, *files[name]) for name in files},
        **{name: functools.partial(damaged_command, folder, COMMANDS[name]) for name in COMMANDS},
    }


def attempt(target, seed):
    """Raises only what a user should never see, NumPy's warnings included."""
    with warnings.catch_warnings(action="error"), contextlib.suppress(pk.Error):
        warnings.simplefilter("ignore", pk.DataWarning)
        warnings.simplefilter("ignore", pk.InferenceWarning)
        target(Random(seed))


def run(seconds, first_seed=0, only=""):
    """Print each distinct fault, and keep its input."""
    if "ASAN_OPTIONS" not in os.environ:  # AddressSanitizer reserves terabytes of addresses
        resource.setrlimit(resource.RLIMIT_AS, (4 * 10**9, 4 * 10**9))
    folder, faults = Path(tempfile.mkdtemp(prefix="pgmkit-fuzz-")), set()
    print(f"Inputs are in {folder}; after a crash or hang, the newest is the cause.", flush=True)
    chosen = {name: target for name, target in targets(folder).items() if only in name}
    faulthandler.enable(sys.__stderr__)
    for seed in itertools.count(int(first_seed)):
        if time.process_time() > float(seconds):
            break
        for name, target in chosen.items():
            faulthandler.dump_traceback_later(30, exit=True, file=sys.__stderr__)
            began = time.process_time()
            try:
                attempt(target, seed)
                assert time.process_time() - began < 2, "slow"
            except Exception as error:
                frames = traceback.extract_tb(error.__traceback__)
                place = next((f for f in reversed(frames) if "pgmkit" in f.filename), frames[-1])
                if (fault := (place.filename, place.lineno, type(error))) not in faults:
                    faults.add(fault)
                    source = folder / ("command" if name in COMMANDS else name)
                    source.rename(folder / f"fault-{seed}-{name}")
                    print(f"fault-{seed}-{name}: {error!r:.200} at {place.filename}:{place.lineno}")
    faulthandler.cancel_dump_traceback_later()
    print(f"{(seed - int(first_seed)) * len(chosen):,} inputs, {len(faults)} faults")
    return bool(faults)


if __name__ == "__main__":
    sys.exit(run(*sys.argv[1:]))
