"""A distribution in a small space: bars for states, or a number's mean and spread."""

from collections.abc import Sequence

from pgmkit.plot.scene import (
    BLUE,
    GREY,
    INK,
    PALE_GREY,
    RULE,
    SLATE,
    SMALL,
    Box,
    Line,
    Scene,
    Stroke,
    Text,
    dot,
)
from pgmkit.plot.text import figure, one_line, percentage, width_of

_MAX_STATES, _TRACK, _ROW = 8, 48, 12


def state_bars(
    states: Sequence[object],
    shares: Sequence[float],
    earlier: Sequence[float] | None = None,
    colour: str = BLUE,
) -> Scene:
    """`earlier` shares are thin grey bars above the others. Rare states may share a row."""
    series = [list(shares)] if earlier is None else [list(earlier), list(shares)]
    names = [one_line(state, SMALL, 110) for state in states]
    if len(names) > _MAX_STATES:
        likeliest = sorted(range(len(names)), key=lambda state: -max(s[state] for s in series))
        kept, rest = sorted(likeliest[: _MAX_STATES - 1]), likeliest[_MAX_STATES - 1 :]
        names = [*(names[state] for state in kept), f"({len(rest):,} others)"]
        series = [[*(s[state] for state in kept), sum(s[state] for state in rest)] for s in series]
    left = max(width_of(name, SMALL) for name in names) + 4
    numbers = [[*map(percentage, column)] for column in series]
    rights = [left + _TRACK]
    for column in numbers:
        rights.append(rights[-1] + 5 + max(width_of(number, SMALL) for number in column))
    card = Scene(rights[-1], _ROW * len(names))
    for row, name in enumerate(names):
        top, middle = row * _ROW + 1.5, (row + 0.5) * _ROW
        card.add(Text(left - 4, middle, name, SMALL, "end"), Box(left, top, _TRACK, 9, PALE_GREY))
        if earlier is not None:
            card.add(Box(left, top, _TRACK * series[0][row], 3.5, GREY))
            card.add(Text(rights[1], middle, numbers[0][row], SMALL, "end", SLATE))
        height = 9 if earlier is None else 5.5
        card.add(Box(left, top + 9 - height, _TRACK * series[-1][row], height, colour))
        card.add(Text(rights[-1], middle, numbers[-1][row], SMALL, "end"))
    return card


def spread_bars(
    moments: Sequence[float], earlier: Sequence[float] | None = None, colour: str = BLUE
) -> Scene:
    """The mean with a standard deviation either side, on the same scale as the `earlier` one."""
    rows = [(moments, colour)] if earlier is None else [(earlier, GREY), (moments, colour)]
    low = min(mean - 1.5 * sd for (mean, sd), _ in rows)
    high = max(mean + 1.5 * sd for (mean, sd), _ in rows)
    texts = [figure(mean) + f" ± {figure(sd)}" * bool(sd) for (mean, sd), _ in rows]
    track = _TRACK + 12

    def place(value: float) -> float:
        share = (value - low) / (high - low) if high > low else 0.5
        return 3 + (track - 6) * (share if 0 <= share <= 1 else 0.5)

    card = Scene(track + 5 + max(width_of(text, SMALL) for text in texts), _ROW * len(rows))
    for row, ((mean, sd), hue) in enumerate(rows):
        y = (row + 0.5) * _ROW
        card.add(
            Line([(0, y), (track, y)], Stroke(RULE, 0.6)),
            Line([(place(mean - sd), y), (place(mean + sd), y)], Stroke(hue, 3)),
            dot(place(mean), y, hue, 3.2),
            Text(track + 5, y, texts[row], SMALL, colour=SLATE if hue == GREY else INK),
        )
    return card
