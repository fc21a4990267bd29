"""A cursor in a text, whose errors name the line."""

import re

from pgmkit.base.errors import FormatError

OPEN_STRING = r'"(?:[^"\\]++|\\(?s:.))*+'  # all but its closing quote

_STRING_OR_COMMENT = re.compile(rf'({OPEN_STRING}"?)|//[^\r\n]*+|/\*(?:[^*]++|\*(?!/))*+(?:\*/)?')


def without_comments(text: str) -> str:
    """Of the two kinds that C has. The lines keep their numbers."""
    return _STRING_OR_COMMENT.sub(
        lambda found: found[1] or re.sub(r"[^\r\n]+", " ", found[0]), text
    )


def at_line(line: int, message: str) -> FormatError:
    return FormatError(f"line {line}: {message}")


class Scanner:
    def __init__(self, text: str) -> None:
        self.text = text
        self.position = 0

    def take(self, pattern: re.Pattern[str]) -> re.Match[str] | None:
        if match := pattern.match(self.text, self.position):
            self.position = match.end()
        return match

    def error(self, position: int, message: str) -> FormatError:
        return at_line(len(re.findall(r"\r\n?|\n", self.text[:position])) + 1, message)

    def unexpected(self, position: int, expected: str) -> FormatError:
        found = self.text[position : position + 60].splitlines()
        return self.error(
            position,
            f"expected {expected} but found {repr(found[0]) if found else 'the end of the file'}",
        )
