"""What a spreadsheet leaves below a table is never silently put to a model."""

from pathlib import Path

import pytest

import pgmkit as pk

CLEAN = "site,x,y\na,1.5,2.5\n,,\nb,2.5,3.25\na,4.5,5.5\n"


@pytest.fixture
def net(run):
    net = pk.learn({"x": [0.5, 1.5, 2.5, 3.5], "y": [1.4, 2.6, 3.4, 4.7]})
    net.save("net.json")
    Path("clean.csv").write_text(CLEAN)
    return net


@pytest.mark.parametrize(
    "ending", ["Total,8.5,11.25\n", "Total,8.5,\n", "Total,8.5,\n,,\n,,\n", ",,\n", ",,\n\n,,"]
)
def test_totals_and_empty_rows_get_no_answer(ending, net, run):
    Path("saved.csv").write_text(CLEAN + ending)
    for line in ("predict net.json {} y", "impute net.json {}", "check net.json {}"):
        saved = run(line.format("saved.csv"))
        assert saved.stdout == run(line.format("clean.csv")).stdout
        assert "Warning" in saved.stderr
    with pytest.warns(pk.DataWarning, match="the totals|empty row"):
        assert len(net.predict("saved.csv", "y")) == 4


def test_empty_rows_at_the_end_are_named(net):
    Path("saved.csv").write_text(CLEAN + ",,\n,,\n")
    with pytest.warns(pk.DataWarning, match="Skipped 2 empty rows at the end"):
        assert len(net.predict("saved.csv", "y")) == 4
    Path("saved.csv").write_text(CLEAN + ",,\nNA,NA,NA\n")
    assert len(net.predict("saved.csv", "y")) == 6


@pytest.mark.parametrize("name", ["m.json", "m.json.gz", "m.bif", "m.net"])
def test_a_model_is_not_taken_for_a_table(name, run):
    pk.examples.asia().save(name)
    assert "is a model, not a table" in run(f"learn {name} -o o.json", 1).stderr


def test_a_label_total_without_a_sum_is_answered(net):
    Path("saved.csv").write_text(CLEAN + "Total,1.5,2.5\n")
    assert len(net.predict("saved.csv", "y")) == 5
