"""Reading BIF: the grammar, the public networks, and damage."""

import gzip
import re
import tracemalloc
from pathlib import Path

import numpy as np
import pytest

from models.bayesian.random_models import assert_same
from pgmkit.base.errors import FormatError, TooLarge
from pgmkit.models.loading import load

GARDEN = Path(__file__).with_name("garden.bif")


def load_text(folder, text):
    (folder / "model.bif").write_bytes(text.encode())
    return load(folder / "model.bif")


def test_every_form_of_entry():
    net = load(GARDEN)
    assert net.states == {
        "rain": ("no", "yes"),
        "hose pipe": ("off", "<5, l/min", "12+/min"),
        "wet": ("None", "True"),
        "table": ("default", "property"),
    }
    assert net.table("hose pipe") == pytest.approx([1 / 3] * 3, abs=1e-15)
    assert net.table("wet")[..., 1].tolist() == [[0, 0.5], [0.7, 0.5], [0.5, 0.99]]
    assert net.table("table")[..., 0].tolist() == [[0.1, 0.3], [0.2, 0.4]]  # by rain, then wet


@pytest.mark.parametrize("ending", ["\r\n", "\r"])
def test_other_line_endings_and_a_byte_order_mark(tmp_path, ending):
    text = "\ufeff" + GARDEN.read_text().replace("\n", ending)
    assert_same(load_text(tmp_path, text), load(GARDEN))
    with pytest.raises(FormatError, match="line 17:"):
        load_text(tmp_path, text.replace("(no, off)", "(no, of)"))


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("(no, off)", "(no, of)", "17: 'of' is not a state of 'hose pipe'"),
        ("(no, off)", "(no)", "17: this row names 1 state, but 'wet' has 2 parents"),
        ("(no, off)", "(yes, 12+/min)", r"17: 'wet' given rain='yes', .* appears twice"),
        ("1, 0;", "1;", "17: expected 2 probabilities for 'wet' but found 1"),
        ("1, 0;", "1, 0", "17: expected '. STATES"),
        ("1, 0;", "1, o;", "17: could not convert .* 'o'"),
        ("1, 0;", "1, 0.1;", "17: .* given rain='no', hose pipe='off' sum to 1.1"),
        ("1, 0;", "1.1, -0.1;", "17: .* include -0.1"),
        ("1, 0;", "nan, 0;", "17: .* include nan"),
        ("default 0.5, 0.5;", "", "13: there are no probabilities for 'wet' given rain='no'"),
        ("property checked;", "default 1 0;", "16: 'wet' may have one table entry"),
        ("wet | rain", "wet | Rain", "13: .*did you mean 'rain'"),
        ("wet | rain", "wet | wet", "13: 'wet' appears twice"),
        ("[ 2 ] { no, yes }", "[ 3 ] { no, yes }", "6: 'rain' declares 3 states but lists 2"),
        ("{ no, yes }", "{ no, no }", "5: .* must all differ"),
        ("discrete[3]", "continuous[3]", "10: expected 'type discrete"),
        ("variable wet", "variable rain", "20: 'rain' is declared twice"),
        ("variable wet", "varaible wet", "20: expected .* found 'varaible wet"),
        ("variable wet", "/* variable wet", r"20: expected .* found '/\*"),
        ("variable wet", "network two {} variable wet", "20: a second network"),
        ("probability ( rain ) { table 0.8, 0.2; }", "", "5: 'rain' has no probability block"),
        ("probability ( rain )", "probability ( wet )", "22: 'wet' has two probability blocks"),
        ("0.6;\n}", "0.6;", "27: expected .* found the end of the file"),
    ],
)
def test_damage_is_named_with_its_line(tmp_path, old, new, message):
    assert old in GARDEN.read_text()
    with pytest.raises(FormatError, match=rf"model\.bif: line {message}"):
        load_text(tmp_path, GARDEN.read_text().replace(old, new))


def test_a_cycle_is_spelt_out(tmp_path):
    text = GARDEN.read_text().replace("( rain ) { table", "( rain | table ) { default")
    with pytest.raises(FormatError, match=r"line 22: .* cycle: rain -> .*table -> rain"):
        load_text(tmp_path, text)


def test_a_default_entry_cannot_take_all_memory(tmp_path):
    names = [f"v{index}" for index in range(50)]
    text = "".join(f"variable {name} {{ type discrete [2] {{ a b }}; }}\n" for name in names)
    for family in [" ".join(names), *names[1:]]:
        text += f"probability ({family}) {{ default 0.5 0.5; }}\n"
    with pytest.raises(TooLarge, match="'v0' given 49 parents"):
        load_text(tmp_path, text)


def test_a_table_that_is_mostly_absent_is_not_allocated(tmp_path):
    names = [f"v{index}" for index in range(24)]
    text = "".join(f"variable {name} {{ type discrete [2] {{ a b }}; }}\n" for name in names)
    for family in [" ".join(names), *names[1:]]:
        text += f"probability ({family}) {{ table 0.5 0.5; }}\n"
    tracemalloc.start()
    with pytest.raises(FormatError, match="line 25: expected 16,777,216 probabilities"):
        load_text(tmp_path, text)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 1e7


@pytest.mark.parametrize("unit", ["network ", "variable /* ", '" probability ( /* " */', "{"])
def test_repetitive_text_is_refused_promptly(tmp_path, unit):
    with pytest.raises(FormatError):
        load_text(tmp_path, unit * 20_000)


def test_plain_rows_are_matched_by_label_and_faults_keep_their_lines(tmp_path):
    text = """variable a b { type discrete [ 2 ] { very low, high }; }
        variable c { type discrete [ 2 ] { x, y }; }
        variable d { type discrete [ 2 ] { x, y }; }
        probability ( a b ) { table 0.5, 0.5; }
        probability ( c | a b ) { ( high ) 0.1, 0.9; ( very low ) 0.2, 0.8; }
        probability ( d | c ) { (y) 0.3, 0.7;
                                (x) 0.4, 0.6; }"""
    net = load_text(tmp_path, text)
    assert net.states["a b"] == ("very low", "high")  # as pgmpy writes spaces
    assert (net.table("c")[:, 0].tolist(), net.table("d")[:, 0].tolist()) == (
        [0.2, 0.1],
        [0.4, 0.3],
    )
    for damaged in ("(x) 0.4, 0.7;", "(y) 0.4, 0.6;", "(z) 0.4, 0.6;", "(x) 0.4, o;", "(x) 1 0 0"):
        with pytest.raises(FormatError, match="line 7: "):
            load_text(tmp_path, text.replace("(x) 0.4, 0.6;", damaged))


def test_the_public_networks_hold_the_numbers_in_their_files(shared):
    files = sorted((shared / "data/networks").glob("*.bif.gz"))
    assert len(files) == 22
    for file in files:
        net, text = load(file), gzip.decompress(file.read_bytes()).decode()
        states = net.states
        assert len(states) == text.count("\nvariable ")
        # These files have one layout, so that a single pattern finds each block's second row.
        pattern = r"probability \( (\S+) \| (.*) \) \{\n.*\n  \((.*)\) (.*);"
        for name, parents, labels, numbers in re.findall(pattern, text):
            row = sorted(zip(parents.split(", "), labels.split(", "), strict=True))
            found = net.table(name)[tuple(states[parent].index(label) for parent, label in row)]
            assert np.abs(found - np.array(numbers.split(", "), dtype=float)).max() < 1e-5


def test_alarm_has_its_published_size(shared):
    net = load(shared / "data/networks/alarm.bif.gz")
    assert (len(net.states), len(net.dag.arcs), net.parameter_count) == (37, 46, 509)
