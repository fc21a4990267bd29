"""Saying where an option belongs, when a call that lacks it reads the table."""

import contextlib
import re
from collections.abc import Collection, Iterator

from pgmkit.base.errors import DataError
from pgmkit.base.warn import collected, warn

_OPTION = re.compile(
    r"(?<= )(types|states|missing|columns|header|separator|decimal|encoding|skip_rows|sheet)="
)


@contextlib.contextmanager
def advising_dataset(own: Collection[str] = ()) -> Iterator[None]:
    """Errors and warnings that advise Dataset's options say so, unless they are its `own`."""

    def placed(message: str) -> str:
        if not (options := [name for name in _OPTION.findall(message) if name not in own]):
            return message
        return f"{message} For {options[0]}=, read the data with pgmkit.Dataset and pass that."

    try:
        with collected() as warnings:
            yield
    except DataError as error:
        raise DataError(placed(str(error))) from None
    warn(map(placed, warnings))
