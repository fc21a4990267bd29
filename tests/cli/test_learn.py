"""pgmkit learn, against the same calls in Python."""

import json
import os
import signal
import subprocess
import sys
from pathlib import Path

import pytest

import pgmkit as pk
from models.bayesian.random_models import assert_same

KNOWLEDGE = pk.Knowledge(
    required=[("asia", "tub")],
    forbidden=[("smoke", "bronc"), ("bronc", "smoke")],
    tiers=[["asia", "smoke"], ["lung"]],
    arc_priors={("xray", "dysp"): 0.999},
)


@pytest.mark.parametrize(
    ("flags", "options"),
    [
        ("", {}),
        (
            "--method tabu --memory 3 --restarts 2 --score bdeu --ess 9 --prior none --seed 4",
            {
                "method": pk.methods.Tabu(memory=3, restarts=2),
                "score": pk.scores.BDeu(9),
                "prior": None,
                "seed": 4,
            },
        ),
        (
            "--method hill_climb --max-steps 3 --penalty 2 --prior bdeu --prior-ess 5 "
            "--structure-prior size",
            {
                "method": pk.methods.HillClimb(max_steps=3),
                "score": pk.scores.Auto(2),
                "prior": pk.priors.BDeu(5),
                "structure_prior": "size",
            },
        ),
        (
            "--required asia tub --forbidden smoke bronc --forbidden bronc smoke "
            "--tiers asia,smoke --tiers lung --arc-priors xray dysp 0.999 --max-parents 1",
            {"knowledge": KNOWLEDGE, "max_parents": 1},
        ),
        (
            "--allowed smoke lung --allowed smoke bronc --max-parents lung=0 --threads 1",
            {
                "knowledge": pk.Knowledge(allowed=[("smoke", "lung"), ("smoke", "bronc")]),
                "max_parents": {"lung": 0},
            },
        ),
    ],
)
def test_flags_mean_what_the_python_options_do(run, flags, options):
    result = run(f"learn asia.csv -o model.json --json {flags}")
    assert_same(pk.load("model.json"), pk.learn("asia.csv", **options))
    found = pk.search("asia.csv", **{key: options[key] for key in options.keys() - {"prior"}})
    printed = json.loads(result.stdout)
    assert (printed["score"], printed["rows"], result.stderr) == (found.score, 5000, "")
    assert tuple(map(tuple, printed["arcs"])) == found.dag.arcs


def test_a_saved_model_can_start_a_search(run):
    pk.examples.asia().save("start.json")
    result = run("learn asia.csv -o next.json --start start.json --method hill_climb --max-steps 0")
    assert pk.load("next.json").dag == pk.examples.asia().dag
    assert "8 nodes, 8 arcs" in result.stdout


def test_reading_options(run):
    Path("odd.csv").write_bytes("title\nö\t2\t1,5\t0.1\nx,y\t1\t3\t0.2\n".encode("cp1252"))
    run(
        "learn odd.csv -o model.json --skip-rows 1 --no-header --separator tab --decimal , "
        "--encoding cp1252 --weights 2 --columns 0 --columns 1 --missing '' --types 1=categorical "
        """--states '0=ö,"x,y",z' --states 1=3,2,1 --max-parents 0"""
    )
    net = pk.load("model.json")
    assert net.states == {"0": ("ö", "x,y", "z"), "1": (3, 2, 1)}
    assert net.node("0").counts.tolist() == [1.5, 3, 0]


def test_a_warning_is_one_line_that_speaks_of_flags(run):
    Path("ids.csv").write_text("id,x\n" + "".join(f"p{n},{'ab'[n % 2]}\n" for n in range(300)))
    result = run("learn ids.csv -o model.json --json")
    [warning] = result.stderr.splitlines()
    assert warning.startswith("Warning: ")
    assert "--types" in warning
    assert list(json.loads(result.stdout)["states"]) == ["x"]


@pytest.mark.parametrize(
    ("arguments", "status", "message"),
    [
        ("absent.csv -o model.json", 1, "absent.csv"),
        ("absent.csv -o model.txt", 1, "end in .json"),
        ("absent.csv -o absent/model.json", 1, "absent/model.json: No such file"),
        ("asia.csv -o ./asia.csv", 1, "is the data itself"),
        ("asia.csv -o model.json --required Smoke lung", 1, "did you mean 'smoke'"),
        ("asia.csv -o model.json --max-parents -1", 1, "--max-parents must be"),
        ("asia.csv -o model.json --time-limit nan", 1, "--time-limit must be"),
        ("asia.csv -o model.json --memory-limit 10", 1, "raise --memory-limit"),
        ("asia.csv -o model.json --start asia.csv", 1, "end in .json or .bif"),
        ("asia.csv -o model.json --memory 5", 2, "--method auto, only to tabu"),
        ("asia.csv -o model.json --prior none --prior-ess 5", 2, "only to bdeu"),
        ("asia.csv -o model.json --max-parents 1 --max-parents lung=2", 2, "only NAME=VALUE"),
        ("asia.csv -o model.json --states smoke", 2, "NAME=a,b,c"),
        ("asia.csv -o model.json --columns '\"a'", 2, "is not a list"),
    ],
)
def test_a_mistake_gives_one_message_and_no_file(run, arguments, status, message):
    result = run(f"learn {arguments}", status)
    assert message in result.stderr
    assert (result.stderr.count("Error: "), result.stdout) == (1, "")
    assert os.listdir() == ["asia.csv"]


def test_advice_names_the_flag(run):
    Path("one.csv").write_text("a,b\n")
    assert "pass --no-header." in run("learn one.csv -o model.json", 1).stderr


def test_a_link_to_the_data_is_not_overwritten(run):
    Path("model.json").symlink_to("asia.csv")
    assert "is the data itself" in run("learn asia.csv -o model.json", 1).stderr


def test_help_describes_every_method_option(run):
    text = " ".join(run("learn --help").stdout.split())
    assert "--memory INTEGER [tabu] The number of steps" in text
    assert "--temperature FLOAT [anneal]" in text


def test_ctrl_c_saves_the_best_network_so_far(run):
    line = "-m pgmkit.cli learn asia.csv -o model.json --time-limit 60 --progress --json"
    line += " --method order"  # which uses all its time
    with subprocess.Popen(
        [sys.executable, *line.split()],
        stdout=subprocess.PIPE,
        stderr=subprocess.PIPE,
        # A test run in the background would pass on its own deafness to Ctrl-C.
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    ) as process:
        process.stderr.read(1)  # the bar appears, so the search is under way
        process.send_signal(signal.SIGINT)
        output, errors = process.communicate(timeout=20)
    assert process.returncode == 130
    assert json.loads(output)["stopped"] == "interrupted"
    assert b"best network so far" in errors
    assert len(pk.load("model.json").dag.arcs) >= 7


def test_a_field_that_is_true_by_default_can_be_turned_off(run):
    found = json.loads(run("learn asia.csv -o m.json --method ges --no-escape --json").stdout)
    assert found["score"] == pk.search("asia.csv", pk.methods.GES(escape=False)).score
    assert "only to ges" in run("learn asia.csv -o m.json --no-escape", status=2).output


def test_advice_to_declare_a_dataset_names_the_flag(run):
    message = run("learn asia.csv -o m.json --method pc --test fisher_z", status=1).output
    assert "--types" in message
    assert "Dataset(" not in message
