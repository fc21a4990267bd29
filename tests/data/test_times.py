"""Dates, times and durations: their numbers, models of them, and their exports."""

import datetime as dt
import decimal

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from click.testing import CliRunner
from hypothesis import given
from hypothesis import strategies as st

import pgmkit as pk
from pgmkit.cli import main
from pgmkit.sklearn import NaiveBayes

UTC = dt.UTC
KINDS = {
    "date": ([dt.date(1970, 1, 3), None, dt.date(1969, 12, 31)], [2, np.nan, -1]),
    "timestamp": ([dt.datetime(1970, 1, 2, 6), None, dt.datetime(1971, 1, 1)], [1.25, np.nan, 365]),
    "zoned": ([dt.datetime(1970, 1, 2, 6, tzinfo=UTC), None], [1.25, np.nan]),
    "time": ([dt.time(0, 1, 30, 500_000), None, dt.time(12)], [90.5, np.nan, 43_200]),
    "duration": ([dt.timedelta(1, 5), None, dt.timedelta(seconds=-2)], [86_405, np.nan, -2]),
}


@pytest.mark.parametrize("kind", KINDS)
def test_every_source_and_export_has_the_same_numbers(kind, write, tmp_path):
    values, numbers = KINDS[kind]
    table, frame = pa.table({"x": values}), pd.DataFrame({"x": values, "y": 1})
    pq.write_table(table, tmp_path / "t.parquet")
    sources = [{"x": values}, table, frame, pl.DataFrame({"x": values}), tmp_path / "t.parquet"]
    sources += [write(frame.to_csv(index=False)), {"x": [v and str(v) for v in values]}]
    for source in sources:
        data = pk.Dataset(source)
        assert data.types["x"] == "continuous"
        assert data.to_arrow()["x"].to_pylist() == data.to_polars()["x"].to_list() == values
        for copy in (data, data.to_pandas(), data.to_arrow(), data.to_polars()):
            np.testing.assert_array_equal(pk.Dataset(copy).values("x"), numbers)


@given(st.lists(st.datetimes(dt.datetime(1900, 1, 1), dt.datetime(2100, 1, 1)), min_size=1))
def test_timestamps_keep_their_microseconds(values):
    values.append(dt.datetime(1800, 1, 1))
    for column in (values, np.array(values, "M8[ns]"), [value.isoformat() for value in values]):
        assert pk.Dataset({"x": column}).to_arrow()["x"].to_pylist() == values


@pytest.mark.parametrize(
    "form",
    ["%Y/%m/%d", "%d/%m/%Y", "%m/%d/%Y", "%d.%m.%Y", "%d-%b-%Y", "%B %d, %Y", "%Y-%m-%dT00:00"],
)
def test_dates_as_spreadsheets_write_them(form):
    days = [dt.date(1970, 1, 2), dt.date(1970, 2, 13)]
    assert pk.Dataset({"x": [day.strftime(form) for day in days]}).values("x").tolist() == [1, 43]


@pytest.mark.parametrize(
    ("cells", "message"),
    [
        (["01/02/2024", "03/04/2024"], "'01/02/2024' in row 1, where the day or the month"),
        (["13/02/2024", "02/14/2024"], "'02/14/2024' in row 2, which is not a date"),
        (["2024-01-01", "2024-01-02", "2024-02-30"], "'2024-02-30' in row 3.*missing="),
        (["2024-01-01 10:00Z", "2024-01-01 11:00"], "row 2, which is not a timestamp with a time"),
    ],
)
def test_dates_that_are_open_to_doubt(cells, message):
    with pytest.raises(pk.DataError, match=message):
        pk.Dataset({"x": cells})
    assert len(pk.Dataset({"x": cells}, types="categorical").states["x"]) == len(cells)


def test_labels_that_only_resemble_times():
    for labels in (["2010-11", "2011-12"], ["1:10", "1:20"], ["7 days", "14 days"]):
        assert pk.Dataset({"x": labels}).types["x"] == "categorical"


def test_a_time_zone_is_kept():
    stamps = pd.to_datetime(["1970-01-01 09:00", "1970-07-01 09:00"]).tz_localize("Asia/Tokyo")
    data = pk.Dataset({"x": stamps})
    assert data.values("x").tolist() == [0, 181]
    assert list(map(str, data.to_pandas()["x"])) == list(map(str, stamps))


def test_distinct_values_stay_distinct_or_are_refused(tmp_path):
    for types in (None, "categorical"):
        data = pk.Dataset({"x": pa.array([1, 2], pa.duration("ns"))}, types=types)
        assert len(set(data._column("x"))) == 2
    large = [10**17, 10**17 + 1, 10**17 + 2]
    assert pk.Dataset({"x": pa.array(map(decimal.Decimal, large))}).states["x"] == tuple(large)
    fractions = [decimal.Decimal(number) + decimal.Decimal("0.5") for number in large]
    for column in (large, np.array(large), np.array(large, "M8[ns]"), fractions):
        with pytest.raises(pk.DataError, match="'x' has values that differ only beyond"):
            pk.Dataset({"x": column}, types="continuous")
    frame = pd.DataFrame({"x": pd.period_range("1970-01", periods=3, freq="M")})
    frame.to_parquet(tmp_path / "t.parquet")
    for source in (frame, tmp_path / "t.parquet"):
        assert pk.Dataset(source).values("x").tolist() == [0, 31, 59]


@pytest.fixture(scope="module")
def visits():
    random = np.random.default_rng(0)
    days = random.integers(365, size=300)
    return pd.DataFrame(
        {
            "day": [dt.date(2024, 1, 1) + dt.timedelta(int(day)) for day in days],
            "stay": pd.to_timedelta(days + random.normal(400, 90, 300), unit="min"),
            "level": days / 100 + random.normal(size=300),
        }
    )


def test_a_model_reads_and_gives_times(visits, tmp_path):
    pk.learn(visits, local_model="conditional_gaussian").save(tmp_path / "model.json")
    net = pk.load(tmp_path / "model.json")
    assert net.dag.markov_blanket("day") == ("level", "stay")
    expected = net.predict({"day": [19_783.0]}, "level")[0]
    for day in (
        "2024-03-01",
        dt.date(2024, 3, 1),
        pd.Timestamp(2024, 3, 1),
        np.datetime64("2024-03"),
    ):
        assert net.query("level", {"day": day}).mean == pytest.approx(expected, abs=0.05)
        assert net.predict({"day": [day]}, "level")[0] == expected
    assert net.sample(5).to_arrow().schema.types == [pa.date32(), pa.duration("us"), pa.float64()]
    assert net.impute(visits[["day"]]).to_arrow()["day"].to_pylist() == visits["day"].tolist()
    for wrong in ({"day": dt.timedelta(3)}, {"level": np.datetime64("2024-03-01")}):
        with pytest.raises(pk.DataError):
            net.log_evidence(wrong)
        with pytest.raises(pk.DataError):
            net.log_likelihood(pd.DataFrame([wrong]))

    (tmp_path / "serial.csv").write_text("day\n" + "\n".join(map(str, range(45_000, 45_030))))
    with pytest.raises(pk.DataError, match="'45000' in row 1, which is not a date"):
        net.predict(tmp_path / "serial.csv", "level")

    result = CliRunner().invoke(main, ["sample", str(tmp_path / "model.json"), "-n", "5"])
    (tmp_path / "rows.csv").write_text(result.output)
    printed, drawn = pk.Dataset(tmp_path / "rows.csv"), net.sample(5)
    assert printed.values("stay") == pytest.approx(drawn.values("stay"))
    assert printed.values("day") == pytest.approx(drawn.values("day"), abs=0.5)


def test_a_model_remembers_whether_the_day_came_first():
    net = pk.learn({"day": ["13/01/1970", "02/01/1970", "20/01/1970"]})
    assert net.impute({"day": ["03/01/1970"]}).values("day").tolist() == [2]
    assert net.impute({"day": ["03/01/1970", "01/14/1970"]}).values("day").tolist() == [59, 13]


def test_classifiers_and_bins_read_times(visits):
    late = visits["day"] > dt.date(2024, 7, 1)
    model = NaiveBayes().fit(visits[["day"]], late)
    assert model.predict({"day": ["2024-02-01", "2024-12-01"]}).tolist() == [False, True]
    binned = pk.discretise(visits.assign(late=late), cut_points={"day": ["2024-07-01"]})
    assert binned.codes("day").tolist() == late.astype(int).tolist()
    assert pk.learn(binned).query("late", {"day": "2024-12-01"})[True] > 0.9


@pytest.mark.parametrize("learn", [pk.learn, pk.learn_markov, pk.learn_tractable])
def test_bins_of_dates_are_named_by_dates(learn, tmp_path):
    days = np.arange("2024-01-01", "2024-01-21", dtype="M8[D]")
    table = {"day": days, "late": days > days[9]}
    labels = ("(-inf, 2024-01-10]", "(2024-01-10, inf)")
    assert pk.discretise(table, bins=2).states["day"] == labels
    learn(pk.discretise(table, cut_points={"day": ["2024-01-10"]})).save(tmp_path / "m.json")
    model = pk.load(tmp_path / "m.json")
    assert model.states["day"] == labels
    assert model.impute({"day": days[9:11]}).codes("day").tolist() == [0, 1]


@pytest.mark.parametrize(
    ("zone", "clock"),
    [("America/New_York", ["00:00"]), ("Asia/Kolkata", ["00:00"]), (None, ["09:00", "17:30"])],
)
def test_drawn_timestamps_keep_the_few_times_of_day_that_the_data_had(zone, clock, tmp_path):
    days = pd.date_range("2020-01-01", periods=600).strftime("%Y-%m-%d ")
    stamps = pd.to_datetime(days + np.resize(clock, 600)).tz_localize(zone)
    pk.learn({"seen": pd.Series(stamps)}).save(tmp_path / "net.json")
    net = pk.load(tmp_path / "net.json")
    wanted = {f"{time}:00.000000" for time in clock}

    def clock_of(rows):
        return rows.to_pandas()["seen"].dt.strftime("%H:%M:%S.%f")

    assert set(clock_of(net.sample(3000))) == wanted
    some = net.sample(200, given={"seen": pk.Between(stamps[10], stamps[20])})
    assert some.to_pandas()["seen"].between(stamps[10], stamps[20]).all()
    odd = stamps[0] + pd.Timedelta("1min")
    assert net.sample(1, given={"seen": odd}).to_pandas()["seen"][0] == odd
    filled = net.impute({"seen": pd.Series([odd, None])})
    assert filled.to_pandas()["seen"][0] == odd
    assert clock_of(filled)[1] in wanted


def test_a_column_of_missing_timestamps_needs_no_zone():
    days = pd.date_range("2020-01-01", periods=30, tz="Europe/Paris")
    net = pk.fit(pk.DAG(["day"], []), pd.DataFrame({"day": days}))
    filled = net.impute(pd.DataFrame({"day": [pd.NaT] * 2}))
    assert filled.to_pandas()["day"].between(days[10], days[20]).all()
