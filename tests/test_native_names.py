"""Names in the core that would clash without a word from the compiler.

The linker merges two classes or inline variables that have the same full name. And a release build
compiles a folder's files as one, so a call could pick another file's local overload.
"""

import re
from collections import defaultdict
from pathlib import Path

CPP = Path(__file__).parents[1] / "cpp"
NAMESPACE = re.compile(r"namespace ?([\w:]*) \{$")
CLASS = re.compile(r"(?:class|struct|union|enum(?: class)?) (\w+)(?: final)?(?: : .*)? \{")
INLINE_VARIABLE = re.compile(r"inline [^(=]*?(\w+)(?:\[\w*\])? =")
LOCAL = re.compile(
    r"using (\w+) =|(?!template|static_assert|return)[\w\[][^(=]*?[ &*](\w+)(?:\[\w*\])?(?:\(| =)"
)


def lines_in_scope(text):
    """Each line with the namespaces round it, as clang-format lays them out."""
    scopes = []
    for line in text.splitlines():
        if opened := NAMESPACE.match(line):
            scopes.append(opened[1])
        elif line.startswith("}  // namespace"):
            scopes.pop()
        else:
            yield scopes, line


def shared_names(text):
    for scopes, line in lines_in_scope(text):
        if all(scopes) and (defined := CLASS.match(line) or INLINE_VARIABLE.match(line)):
            yield "::".join([*scopes, defined[1]])


def local_names(text):
    """The functions, types and constants of anonymous namespaces."""
    for scopes, line in lines_in_scope(text):
        if not all(scopes) and (defined := CLASS.match(line) or LOCAL.match(line)):
            yield "::".join([*filter(None, scopes), defined[defined.lastindex]])


def files_by_name(paths, names_in):
    files = defaultdict(set)
    for path in paths:
        for name in names_in(path.read_text(encoding="utf-8")):
            files[name].add(path)
    return files


def repeated(files):
    return {name: paths for name, paths in files.items() if len(paths) > 1}


def test_no_name_is_defined_in_two_files():
    files = files_by_name(CPP.rglob("*.[ch]pp"), shared_names)
    assert {"pgmkit::Run", "pgmkit::approximate::kGap"} <= files.keys()
    assert repeated(files) == {}


def test_the_files_of_a_folder_share_no_local_name():
    clashes = {}
    for folder in {path.parent for path in CPP.rglob("*.cpp")}:
        # The kernels are compiled one by one.
        paths = set(folder.glob("*.cpp")) - set(CPP.glob("kernels/*kernels.cpp"))
        clashes |= repeated(files_by_name(paths, local_names))
    assert clashes == {}


def test_local_names_are_found():
    text = """
namespace outer {
namespace {
using Pair = std::pair<int, int>;
constexpr int kMost = 3;
struct Part : Whole {
  int member();
};
template <class Item>
const std::vector<Item>& widen(const Item& item,
                               int other(int)) {
}
}  // namespace
void shared() {}
}  // namespace outer
"""
    assert list(local_names(text)) == [f"outer::{n}" for n in ("Pair", "kMost", "Part", "widen")]
