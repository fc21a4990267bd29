"""Regenerates the pages of benchmarks: runs each command on them, and puts its output under it."""

import re
import shlex
import subprocess
import sys
from collections.abc import Mapping
from pathlib import Path

import click

from pgmkit.base.atomic import replacing

ROOT = Path(__file__).parents[1]
_MEASURED = re.compile(r"^```sh\n([^`]*)```\n\n<!-- measured -->\n(.*?)<!-- end -->", re.M | re.S)


@click.command(help=__doc__)
@click.option(
    "--data",
    type=click.Path(exists=True, file_okay=False, resolve_path=True),
    required=True,
    help="The folder of public data.",
)
@click.option("--ck-python", default=sys.executable, help="A Python with compiled-knowledge.")
@click.option("--only", multiple=True, help="Run the blocks of commands that contain this.")
@click.option(
    "--page",
    "pages",
    multiple=True,
    type=click.Path(exists=True, dir_okay=False, path_type=Path),
    default=[ROOT / "docs" / "benchmarks.md", *sorted(ROOT.glob("bench/*.md"))],
)
def main(data: str, ck_python: str, only: tuple[str, ...], pages: tuple[Path, ...]) -> None:
    for page in pages:
        _regenerate(page, only, {"DATA": data, "PYTHON": ck_python})


def _regenerate(page: Path, only: tuple[str, ...], values: Mapping[str, str]) -> None:
    for number, block in enumerate(_MEASURED.finditer(page.read_text(encoding="utf-8"))):
        if only and not any(part in block[1] for part in only):
            continue
        commands = block[1].replace("\\\n", " ").splitlines()
        outputs = [_run(command, values) for command in commands]
        # The whole run is long, so each block is saved as it ends.
        text = page.read_text(encoding="utf-8")
        start, end = list(_MEASURED.finditer(text))[number].span(2)
        with replacing(page) as stream:
            stream.write("\n".join([text[:start], *outputs, text[end:]]).encode())


def _run(command: str, values: Mapping[str, str]) -> str:
    click.echo(command, err=True)
    words = [values.get(word, word) for word in shlex.split(command)]
    done = subprocess.run([sys.executable, *words], cwd=ROOT, stdout=subprocess.PIPE, text=True)
    if done.returncode:
        raise SystemExit("That command failed, so its figures were left as they were.")
    return done.stdout.strip() + "\n"


if __name__ == "__main__":
    main()
