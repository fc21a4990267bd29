"""What each series does by itself: its trend, its seasons, and whether it has a unit root.

Series that share any of these resemble each other without being linked (Yule 1926; Granger &
Newbold 1974), so the search has to allow for them.
"""

import math
from collections.abc import Hashable, Mapping, Sequence
from dataclasses import dataclass, field

import numpy as np

from pgmkit.base.context import Context
from pgmkit.base.sharing import cached_property
from pgmkit.data.lags import TREND, TimeTerms
from pgmkit.data.sequences import Sequences
from pgmkit.data.table import Reals, missing_mask
from pgmkit.data.time_grid import Whole
from pgmkit.learning.dynamic.stepwise import Subsets

# All of these were set by trial on generated series.
_MIN_ROWS, _MAX_ROWS = 6, 10_000  # of a regression; longer series are sampled
_MIN_ORDER, _MAX_ORDER = 2, 8  # of the autoregression that stands for a series' own dynamics
_MAX_OWN_STATES, _MAX_SIGNALS = 32, 2  # as its terms, and as the indicators that are examined
_ROWS_PER_DEGREE, _MAX_DEGREE = 25, 6  # of the polynomial that stands for a curved trend
_MIN_DRIFT = 0.3  # the share of the variance in a trend that calls for a linear node
_MIN_PLAIN_TREND = 0.5  # the share that a line explains in a short series that follows one
_MIN_PERSISTENCE = 0.3  # the share that the past explains in a series with a unit root
_MIN_CYCLES, _MIN_SPAN = 2, 24  # in which a season can be seen
_BAND = 24  # frequencies, whose median is the spectrum's level
# Beyond the highest ratio that noise gives, for states and for numbers. A false season would cost
# a network of tables its exact queries.
_PEAK_MARGINS, _CAUTION_WITH_STATES = (5.0, 2.0), 1.3
_MIN_TREND_STATISTIC = 3.0  # of an indicator's plain correlation with time, to be looked into
_MAX_PERIODS, _MAX_HARMONICS = 24, 6
_MAX_LOSS_BY_ROUNDING = 3.0  # of a period, in log-likelihood
# In a short series BIC admits a false period in one data set of twenty. This gain, beyond the log
# of the frequencies tried, admits one in a hundred. The calendar's periods need only pass BIC.
_MIN_SURPRISE, _CALENDAR_PERIODS = 6.0, (4.0, 7.0, 12.0, 24.0, 52.0)
# The smoothing that is best for a random walk in noise of three times its steps' sd, cut off at 1%.
_LEVEL_DECAY, _LEVEL_STEPS = 0.75, 16
_MIN_LEVEL_STATISTIC = 1.0  # lenient, as a series that passes only has its links tested again
_MAX_ROWS_TO_HIDE_DRIFT = 400  # in more, the search finds the lags that follow such a level
_HARMONIC_PENALTY = 0.7  # as a share of BIC's
# Half the square of the Dickey-Fuller statistic's 0.1% and 1% points with a trend, -4.6 and -3.96.
_UNIT_ROOT_GAIN, _SECOND_UNIT_ROOT_GAIN = 10.6, 7.8


@dataclass
class Baseline:
    periods: list[float] = field(default_factory=list)
    seasons: dict[str, list[float]] = field(default_factory=dict)  # each series' periods
    trending: set[str] = field(default_factory=set)  # along a line or a curve
    integrated: set[str] = field(default_factory=set)
    twice_integrated: set[str] = field(default_factory=set)  # their changes have a unit root too
    drifting: set[str] = field(default_factory=set)  # those that will leave their range

    persistent: set[str] = field(default_factory=set)  # they follow their own recent level

    def terms_of(self, name: str) -> TimeTerms:
        return TimeTerms(name in self.trending, tuple(self.seasons.get(name, ())))

    @property
    def terms(self) -> TimeTerms:
        return TimeTerms(bool(self.trending), tuple(self.periods))


def own_order(rows: int, lags: int) -> int:
    """It grows as the cube root of the rows, as Said & Dickey (1984) allow."""
    return min(max(lags, int(0.8 * rows ** (1 / 3)), _MIN_ORDER), _MAX_ORDER)


def polynomials(steps: Whole) -> Reals:
    """Legendre's, from the first degree, as rows."""
    degree = min(max(len(steps) // _ROWS_PER_DEGREE, 1), _MAX_DEGREE)
    scaled = 2 * (steps - steps.min()) / max(np.ptp(steps), 1) - 1
    return np.polynomial.legendre.legvander(scaled, degree).T[1:]


def waves(period: float, steps: Whole) -> Reals:
    return np.array(list(TimeTerms(False, (period,)).at(steps).values()))


def recent_level(values: Reals, positions: Whole, rows: Whole) -> Reals:
    """Exponential smoothing of the values before each row, which tracks a random walk in noise."""
    sums, totals = np.zeros((2, len(rows)))
    for back in range(1, _LEVEL_STEPS + 1):
        earlier = values.take(rows - back, mode="clip")
        is_seen = (positions[rows] >= back) & ~np.isnan(earlier)
        sums += _LEVEL_DECAY**back * np.where(is_seen, earlier, 0)
        totals += _LEVEL_DECAY**back * is_seen
    return np.asarray(sums / totals.clip(1e-300))


class Signal:
    """A series of numbers or the indicator of a state, with the terms of its autoregression."""

    def __init__(self, sequences: Sequences, name: str, state: int | None, window: Whole) -> None:
        """`window` has the rows of the regression at each lag, from 0."""
        self.name, self.is_number, self._sequences = name, state is None, sequences
        column = sequences.data._column(name)
        self.values = column if state is None else column == state
        self.missing = missing_mask(column) if name in sequences.data._incomplete else None
        if self.missing is not None:
            window = window[:, ~self.missing[window].any(axis=0)]
        self.rows, self.steps = window[0], sequences.steps[window[0]]
        self.now, self._window, self._state = self.values[window[0]].astype(float), window, state

    @cached_property
    def past(self) -> Reals:
        """Its own last values, and for an indicator also the other states a step before."""
        data = self._sequences.data
        past: Reals = self.values[self._window[1:]].astype(float)
        if self._state is None or not 2 < (size := len(data.states[self.name])) <= _MAX_OWN_STATES:
            return past
        others = np.delete(np.arange(size), self._state)[1:, None]
        return np.concatenate([past, data.codes(self.name)[self._window[1]] == others])

    def level_statistic(self) -> float:
        """The z statistic of its correlation with its recent level."""
        values = self.values / np.nanmax(np.abs(self.values))  # their squares could overflow
        level = recent_level(values, self._sequences.positions, self.rows)
        level, now = level - level.mean(), values[self.rows] - values[self.rows].mean()
        return float(level @ now) / max(math.sqrt((level @ level) * now.var()), 1e-300)

    def sequence_means(self) -> Reals:
        """For each row, less the first row's, so that those of one sequence are exactly zero."""
        numbers = self._sequences.numbers[self.rows]
        means: Reals = np.bincount(numbers, self.now)[numbers] / np.bincount(numbers)[numbers]
        return means - float(means[0])

    def given(
        self, periods: Sequence[float], others: Mapping[Hashable, Reals] | None = None
    ) -> Subsets:
        blocks: dict[Hashable, Reals] = {period: waves(period, self.steps) for period in periods}
        return Subsets(self.now, {"past": self.past, TREND: self.steps, **blocks, **(others or {})})

    def innovations(self, periods: Sequence[float]) -> Reals:
        """For every step, with NaN where there is none."""
        found = np.full(len(self.values), np.nan)
        found[self.rows] = self.given(periods).residuals(["past", TREND, *periods])
        return found

    def peak(self, periods: Sequence[float]) -> float | None:
        """The frequency that stands out most in the periodogram, if any does."""
        steps, values = self._sequences.steps, self.values.astype(float)
        is_seen = slice(None) if self.missing is None else ~self.missing
        steps, values = steps[is_seen] - steps.min(), values[is_seen]
        if not _MIN_SPAN <= (span := int(steps.max()) + 1) <= 16 * len(steps):
            return None
        if self.is_number:
            values /= np.abs(values).max()
        values -= values.mean()
        if periods:
            blocks: dict[Hashable, Reals] = {own: waves(own, steps) for own in periods}
            values = Subsets(values, blocks).residuals(periods)
        # One autoregressive term flattens the spectrum, and unlike two cannot hide a season.
        persistence = values[1:] @ values[:-1] / max(values @ values, 1e-300)
        follows = np.diff(steps) == 1
        whitened = (values[1:] - persistence * values[:-1]) * follows
        length = 2 ** math.ceil(math.log2(1.5 * span))
        power = np.abs(np.fft.rfft(np.bincount(steps[1:], whitened), length)) ** 2
        width = min(_BAND * length // span, len(power))
        bands = np.append(power, power[::-1])[: -(-len(power) // width) * width].reshape(-1, width)
        levels = np.partition(bands, width // 2)[:, width // 2] / math.log(2)
        ratios = power / levels.repeat(width)[: len(power)].clip(1e-300)
        ratios[: math.ceil(_MIN_CYCLES * length / span)] = 0
        for period in periods:  # beside it, a peak only shows that the season's size changes
            ratios[np.abs(np.arange(len(power)) / length - 1 / period) < 2 / span] = 0
        if ratios.max() < math.log(span) + _PEAK_MARGINS[self.is_number]:
            return None
        return float((power * (ratios > ratios.max() / 2)).argmax() / length)


def signals_of(sequences: Sequences, names: Sequence[str], lags: int) -> list[Signal]:
    positions, data = sequences.positions, sequences.data
    order = own_order(len(positions), lags)
    while order > 1 and 2 * (positions >= order).sum() < (positions >= 1).sum() + order:
        order -= 1
    rows = np.flatnonzero(positions >= order)
    if len(rows) > _MAX_ROWS:
        rows = np.sort(np.random.default_rng(0).choice(rows, _MAX_ROWS, replace=False))
    signals, window = [], rows - np.arange(order + 1)[:, None]
    for name in names:
        states: Sequence[int | None] = [None]
        if size := len(data.states.get(name, ())):
            counts = np.bincount(data.codes(name)[rows], minlength=size)[:size]
            states = np.argsort(-counts, kind="stable")[: min(size - 1, _MAX_SIGNALS)].tolist()
        signals += [Signal(sequences, name, state, window) for state in states]
    return [own for own in signals if len(own.now) >= _MIN_ROWS + order and np.ptp(own.now) > 0]


def find_baseline(signals: Sequence[Signal], context: Context) -> Baseline:
    found, choices = Baseline(), math.log(max(len(signals), 1))
    for signal in signals:
        context.report()
        while len(found.periods) < min(_MAX_PERIODS, len(signal.now) // 8) and (
            period := _new_period(signal, found.periods, choices)
        ):
            found.periods += [own for own in _harmonics(*period) if own not in found.periods]
    for signal in signals:
        context.report()
        periods = _own_periods(signal, found.periods, choices)
        known = found.seasons.get(signal.name, [])
        found.seasons[signal.name] = [
            own for own in found.periods if own in periods or own in known
        ]
        _examine_level(signal, periods, choices, found)
    return found


def _new_period(signal: Signal, known: Sequence[float], choices: float) -> tuple[float, int] | None:
    """A period and which of its harmonics the signal shows, beyond those that are known."""
    if (frequency := signal.peak(known)) is None:
        return None
    fixed = {period: waves(period, signal.steps) for period in known}

    def gain(period: float) -> float:
        blocks: dict[Hashable, Reals] = {"past": signal.past, TREND: signal.steps, **fixed}  # type: ignore[dict-item]
        subsets = Subsets(signal.now, blocks | {"new": waves(period, signal.steps)})
        return subsets.gain("new", blocks)

    # BIC's penalty, and the number of frequencies and series tried.
    span = int(np.ptp(signal.steps)) + 1
    tried = math.log(span / 2) + choices
    cost = math.log(len(signal.now)) + tried
    cost *= 1 if signal.is_number else _CAUTION_WITH_STATES
    best, reach = gain(1 / frequency), 0.25 / span
    if best < cost / 2:
        return None
    for _ in range(10):
        near = [own for own in (frequency - reach, frequency + reach) if own <= 0.5]
        best, frequency = max((best, frequency), *((gain(1 / own), own) for own in near))
        reach /= 2
    if best < cost:
        return None
    if best < tried + _MIN_SURPRISE:
        loss, period = min((best - gain(own), own) for own in _CALENDAR_PERIODS)
        return (period, 1) if loss < _MAX_LOSS_BY_ROUNDING and period not in known else None
    for harmonic in range(1, _MAX_HARMONICS + 1):
        whole = round(harmonic / frequency)
        if whole >= 2 * harmonic and gain(whole / harmonic) > best - _MAX_LOSS_BY_ROUNDING:
            return None if whole / harmonic in known else (float(whole), harmonic)
    period = float(f"{1 / frequency:.8g}")
    return None if period in known else (period, 1)


def _harmonics(period: float, shown: int) -> list[float]:
    """Those that a season of this length may have. A rough period has only the one it showed."""
    if shown > 2 or not period.is_integer():
        return [period / shown]
    return [period / k for k in range(1, _MAX_HARMONICS + 1) if period >= 2 * k]


def _own_periods(signal: Signal, periods: Sequence[float], choices: float) -> list[float]:
    if not periods:
        return []
    subsets, blocks = signal.given(periods), ["past", TREND, *periods]
    kept = subsets.pruned(
        blocks, dict.fromkeys(periods, _HARMONIC_PENALTY * math.log(subsets.rows))
    )
    own = [period for period in periods if period in kept]
    cost = math.log(subsets.rows) / 2 + math.log(len(periods)) + choices
    return own if any(subsets.gain(period, kept) > cost for period in own) else []


def _examine_level(
    signal: Signal, periods: Sequence[float], choices: float, found: Baseline
) -> None:
    if not signal.is_number:
        centred = signal.steps - signal.steps.mean()
        spread = signal.now.std() * math.sqrt(centred @ centred)
        if abs(signal.now @ centred) <= _MIN_TREND_STATISTIC * spread:
            return
    name, curve = signal.name, polynomials(signal.steps)
    subsets = signal.given(periods, {"curve": curve[1:]})
    rest, log_rows = ["past", TREND, *periods], math.log(subsets.rows)
    is_noisy = signal.is_number and subsets.unexplained(rest) > 1e-9
    is_short = subsets.rows <= _MAX_ROWS_TO_HIDE_DRIFT
    if is_noisy and is_short and signal.level_statistic() > _MIN_LEVEL_STATISTIC:
        found.persistent.add(name)
    may_drift = is_noisy and _level_gain(signal, periods, 0) < _UNIT_ROOT_GAIN
    if may_drift:
        persistence = 1 - subsets.unexplained(rest) / subsets.unexplained([TREND, *periods])
        if persistence > _MIN_PERSISTENCE:
            found.integrated.add(name)
            found.drifting.add(name)
            if _level_gain(signal, periods, 1) < _SECOND_UNIT_ROOT_GAIN:
                found.twice_integrated.add(name)
            return
    # In a short series the past and the trend stand in for each other, so neither gains alone.
    is_plain_line = subsets.unexplained([TREND]) < (1 - _MIN_PLAIN_TREND if may_drift else 1e-9)
    is_line = is_plain_line or subsets.gain(TREND, rest) > log_rows / 2 + choices + 3
    is_curve = signal.is_number and subsets.gain("curve", rest) > log_rows + choices + len(curve)
    if is_line or is_curve:
        found.trending.add(name)
        # Lasting differences among sequences must not hide that all of them drift.
        levels = signal.given(periods, {"curve": curve[1:], "mean": signal.sequence_means()})
        fixed = ["mean", *periods]
        share = 1 - levels.unexplained([TREND, "curve", *fixed]) / levels.unexplained(fixed)
        if signal.is_number and share > _MIN_DRIFT:
            found.drifting.add(name)


def _level_gain(signal: Signal, periods: Sequence[float], differences: int) -> float:
    """The augmented Dickey-Fuller test, after so many differences. Few lags give those power."""
    if len(signal.past) <= differences:
        return math.inf
    lagged = np.diff([signal.now, *signal.past[: 3 if differences else None]], differences, axis=0)
    blocks: dict[Hashable, Reals] = {period: waves(period, signal.steps) for period in periods}
    blocks |= {TREND: signal.steps, "changes": np.diff(lagged[1:], axis=0)}
    subsets = Subsets(lagged[0] - lagged[1], blocks | {"level": lagged[1]})
    return subsets.gain("level", blocks)
