"""pgmkit check."""

import json

import pgmkit as pk


def test_check(run, tmp_path):
    net = pk.examples.asia()
    net.save("net.json")
    assert run("check net.json asia.csv").stdout.startswith("No problems")
    rows = net.sample(300).to_pandas()
    rows.assign(n=1 + 5 * (rows["smoke"] == "yes")).to_csv("rows.csv", index=False)
    found = json.loads(run("check net.json rows.csv --weights n --draw check.svg --json").stdout)
    assert any(text.startswith("distribution of smoke") for text in found["problems"])
    assert len(found["comparisons"]) == 8 + 8 + 28
    assert (tmp_path / "check.svg").exists()
