"""Damaging a file at random: by bytes, by tokens, by lines or, in JSON, by values."""

import copy
import io
import json
import re
import zipfile

_BYTES = [b"\0", b"\xff", b"\xef\xbb\xbf", b"\xff\xfe", b"\r", b"\n", b'"', b",", b";", b"\t", b" "]
_NUMBERS = [0, 1, -1, 2, 255, 256, 65536, 2**31, 2**32, 2**63, 10**30, 10**400]
_NUMBERS += [0.0, 0.5, -0.5, 1e-320, 1e-200, 1e200, 1.7e308, -1.7e308]
_VALUES = [None, True, False, "", "x", "\udc80", [], {}, [[]], [None], [{}], [[], []], {"": 0}]
WORDS = [
    *map(str, _NUMBERS),
    *("", "nan", "inf", "-inf", "1e999", "9" * 5000, "1_0", "0x1", "²", "٣", "NA", "true", "é"),
    *("/*", "//", "%", "#", "(", ")", "{", "}", "[", "|", "=", "<", "&amp;", "&#0;", '""', "\\"),
]


def mutate(random, content):
    if content.startswith(b"PK\x03\x04") and random.randrange(4):
        return _inside_archive(random, content)
    for _ in range(random.choice([1, 1, 1, 2, 3])):
        ways = [_by_bytes, _by_tokens, _by_tokens, _by_tokens, _by_lines]
        if content.startswith(b"{"):
            ways += [_by_values] * 20
        elif b"\0\0" in content:
            ways += [_in_place] * 20
        content = random.choice(ways)(random, content or b" ")
    return content


def splice(random, items, strangers):
    """Replace, drop, repeat or swap a few items."""
    items, at, other = list(items), random.randrange(len(items)), random.randrange(len(items))
    match random.randrange(8):
        case 0:
            del items[at : at + random.choice([1, 1, 3, len(items)])]
        case 1:
            items[at:at] = items[at : at + random.choice([1, 2, 5])] * random.choice(
                [1, 1, 40, 999]
            )
        case 2:
            items[at], items[other] = items[other], items[at]
        case 3 | 4:
            items[at] = items[other]
        case _:
            items[at] = random.choice(strangers)
    return items


def _inside_archive(random, content):
    """Damage to a workbook's own bytes gets no further than the checksum."""
    damaged = io.BytesIO()
    with zipfile.ZipFile(io.BytesIO(content)) as old, zipfile.ZipFile(damaged, "w") as new:
        chosen = random.choice([name for name in old.namelist() if name.startswith("xl/")])
        for name in old.namelist():
            new.writestr(name, mutate(random, old.read(name)) if name == chosen else old.read(name))
    return damaged.getvalue()


def _in_place(random, content):
    """A binary format is full of offsets, so most changes of length are caught at once."""
    at, byte = (
        random.randrange(len(content)),
        random.choice([0, 1, 127, 255, random.randrange(256)]),
    )
    return content[:at] + bytes([byte]) + content[at + 1 :]


def _by_bytes(random, content):
    return b"".join(splice(random, re.findall(rb"(?s).", content), _BYTES))


def _by_tokens(random, content):
    tokens = re.findall(rb"(?s)[\w.]+\s*|.\s*", content)
    return b"".join(splice(random, tokens, [f"{word} ".encode() for word in WORDS]))


def _by_lines(random, content):
    return b"".join(splice(random, content.splitlines(keepends=True), _BYTES))


def _by_values(random, content):
    try:
        root = json.loads(content)
        places = list(_places(root))
    except (ValueError, RecursionError):
        return content
    # By field first, or else the long lists of numbers would take nearly all the damage.
    field = random.choice(list(dict.fromkeys(name for name, _, _ in places)) or [None])
    if alike := [(holder, key) for name, holder, key in places if name == field]:
        (holder, key), (donor, place) = random.choice(alike), random.choice(alike)
        value, way = holder[key], random.randrange(8)
        if way == 0:
            del holder[key]
        elif way < 3:
            holder[key] = copy.deepcopy(donor[place])
        elif way < 7 and type(value) in (int, float):
            holder[key] = random.choice([*_NUMBERS, value + 1, value - 1, -value])
        elif way < 7 and isinstance(value, list) and value:
            holder[key] = splice(random, value, _VALUES + _NUMBERS)
        else:
            holder[key] = random.choice(_VALUES + _NUMBERS)
    return json.dumps(root).encode()


def _places(holder, field=None):
    if isinstance(holder, (dict, list)):
        for key in holder if isinstance(holder, dict) else range(len(holder)):
            name = key if isinstance(holder, dict) else f"{field}[]"
            yield name, holder, key
            yield from _places(holder[key], name)
