"""Refusing a name that a file format has no way to write."""

import re

from pgmkit.base.errors import FormatError

# Control characters, line breaks, and what XML or UTF-8 cannot hold.
_UNWRITABLE = re.compile("[\x00-\x1f\x7f-\x9f\u2028\u2029\ud800-\udfff\ufffe\uffff]")


def require_spellable(text: str, pattern: str, format_name: str, owner: str | None = None) -> None:
    """`text` is a node's name, or else a state of `owner`. It must match `pattern`."""
    if _UNWRITABLE.search(text) or not re.fullmatch(pattern, text):
        what = f"the name {text!r}" if owner is None else f"the state {text!r} of {owner!r}"
        raise FormatError(
            f"{format_name} cannot spell {what}. Rename it, or save a network as .json, which "
            "takes any text"
        )
