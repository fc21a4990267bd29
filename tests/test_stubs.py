"""The stubs of the core agree with the module, in names and in parameters.

mypy's stubtest cannot see the parameters of pybind11's functions, which are only in docstrings.
"""

import ast
import inspect
import re
from pathlib import Path

import pytest

import pgmkit
from pgmkit import _core

STUBS = Path(pgmkit.__file__).with_name("_core")
MODULES = dict(inspect.getmembers(_core, inspect.ismodule))


def declared(body):
    """Each name's definitions, of which an overloaded function has several."""
    found = {}
    for item in body:
        if isinstance(item, ast.ClassDef | ast.FunctionDef):
            found.setdefault(item.name, []).append(item)
        elif isinstance(item, ast.AnnAssign):
            found[item.target.id] = [item]
        elif isinstance(item, ast.Assign):
            found[item.targets[0].id] = [item]
    return found


def real_parameters(function):
    """The names in each overload. pybind11 numbers the parameters that have none."""
    pattern = rf"^(?:\d+\. )?{function.__name__}\((?!\*args)(.*)\) -> "
    lines = re.findall(pattern, function.__doc__, re.MULTILINE)
    return [re.findall(r"(?:^|, )(?!self:)(\w+): ", line) for line in lines]


def accepts(names, stub):
    by_position = [x.arg for x in stub.args.posonlyargs if x.arg != "self"]
    by_name = [x.arg for x in (*stub.args.args, *stub.args.kwonlyargs) if x.arg != "self"]
    rest = [] if stub.args.vararg else names[len(by_position) :]
    return len(names) >= len(by_position) and rest == by_name


def differences(real, members, scope):
    """`scope` has the classes of the stub, where a base may declare what the core repeats."""
    for name in vars(real).keys() - members.keys() - {"name", "value"}:  # those are an enum's
        if not name.startswith("_"):
            yield f"{real.__name__}.{name} has no stub"
    for name, stubs in members.items():
        place, first = f"{real.__name__}.{name}", stubs[0]
        if not hasattr(real, name):
            is_base = any(name in bases(item) for item, *_ in scope.values())
            if not (name.startswith("_") or is_base or isinstance(first, ast.Assign)):
                yield f"{place} is only in the stub"
        elif isinstance(first, ast.ClassDef):
            parts = [*(scope[base][0] for base in bases(first) if base in scope), first]
            own = {key: value for part in parts for key, value in declared(part.body).items()}
            yield from differences(getattr(real, name), own, scope)
        elif isinstance(first, ast.FunctionDef) and callable(function := getattr(real, name)):
            overloads = real_parameters(function)
            if not all(any(accepts(names, stub) for names in overloads) for stub in stubs):
                yield f"{place} takes {overloads}"


def bases(item):
    return [ast.unparse(base) for base in getattr(item, "bases", ())]


def compared(module, text):
    scope = declared(ast.parse(text).body)
    return sorted(differences(module, scope, scope))


def test_every_module_has_a_stub():
    assert {path.stem for path in STUBS.glob("*.pyi")} == {"__init__", *MODULES}


@pytest.mark.parametrize("name", MODULES)
def test_a_stub_agrees_with_its_module(name):
    assert compared(MODULES[name], (STUBS / f"{name}.pyi").read_text()) == []


def test_differences_are_found():
    text = (STUBS / "score.pyi").read_text()
    [renamed, lacking] = compared(_core.score, text.replace("def supported_kernels", "def zero"))
    assert renamed.endswith("supported_kernels has no stub")
    assert lacking.endswith("zero is only in the stub")
    [longer] = compared(_core.score, text.replace("supported_kernels(", "supported_kernels(x"))
    assert longer.endswith("supported_kernels takes [[]]")
