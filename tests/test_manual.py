"""The manual agrees with the code: its reference, its commands and its links to headings."""

import re
from pathlib import Path

import click

import pgmkit as pk
from pgmkit.cli import main
from pgmkit.cli.learn import _OTHER_MODELS

ROOT = Path(__file__).parents[1]
MODULES = ("examples", "methods", "priors", "scores", "sklearn")


def test_every_public_name_is_in_the_reference_once():
    public = [name for name in pk.__all__ if name not in MODULES]
    public += [f"{module}.{name}" for module in MODULES for name in getattr(pk, module).__all__]
    pages = "".join(page.read_text(encoding="utf-8") for page in ROOT.glob("docs/reference/*.rst"))
    assert sorted(re.findall(r"^   ([\w.]+)$", pages, re.MULTILINE)) == sorted(public)


def test_every_command_has_an_example_and_every_option_has_help():
    guide = (ROOT / "docs/command-line.md").read_text(encoding="utf-8")
    reference = (ROOT / "docs/reference/commands.rst").read_text(encoding="utf-8")
    context = click.Context(main)
    commands = [main.get_command(context, name) for name in main.list_commands(context)]
    assert [c.name for c in commands if f"\npgmkit {c.name} " not in guide] == []
    assert sorted(re.findall(r"learn --model (\w+)", reference)) == sorted(_OTHER_MODELS)
    options = [
        option
        for command in [main, *commands, *_OTHER_MODELS.values()]
        for option in command.params
        if isinstance(option, click.Option)
    ]
    assert [option.name for option in options if not option.help] == []
    mentioned = set(re.findall(r"(?<![\w-])--[a-z][a-z0-9-]*", guide)) - {"--help"}
    assert mentioned <= {name for option in options for name in option.opts + option.secondary_opts}


def prose(page):
    return re.sub(r"^```.*?^```", "", page.read_text(encoding="utf-8"), flags=re.M | re.S)


def test_links_lead_to_headings():
    broken = []
    for page in [ROOT / "README.md", *ROOT.glob("docs/**/*.md"), *ROOT.glob("bench/*.md")]:
        for path, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#([^)]+)\)", prose(page)):
            headings = re.findall(r"^#+ (.*)", prose(page.parent / (path or page.name)), re.M)
            anchors = [re.sub(r"[^\w -]", "", text.lower()).replace(" ", "-") for text in headings]
            if anchor not in anchors:
                broken.append(f"{page.name}: {path}#{anchor}")
    assert broken == []
