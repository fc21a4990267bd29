"""Names in the core that would clash without a word from the compiler.

A release build compiles a folder's files as one, so a call could pick another file's overload.
"""

import re
from collections import defaultdict
from pathlib import Path

CPP = Path(__file__).parents[1] / "cpp"
NAMESPACE = re.compile(r"namespace ?([\w:]*) \{$")
CLASS = re.compile(r"(?:class|struct|union|enum(?: class)?) (\w+)(?: final)?(?: : .*)? \{")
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


def local_names(text):
    """The functions, types and constants of anonymous namespaces."""
    for scopes, line in lines_in_scope(text):
        if not all(scopes) and (defined := CLASS.match(line) or LOCAL.match(line)):
            yield "::".join([*filter(None, scopes), defined[defined.lastindex]])


def files_by_name(paths):
    files = defaultdict(set)
    for path in paths:
        for name in local_names(path.read_text(encoding="utf-8")):
            files[name].add(path)
    return files


def repeated(files):
    return {name: paths for name, paths in files.items() if len(paths) > 1}


def test_the_files_of_a_folder_share_no_local_name():
    clashes = {}
    for folder in {path.parent for path in CPP.rglob("*.cpp")}:
        # The kernels are compiled one by one.
        paths = set(folder.glob("*.cpp")) - set(CPP.glob("kernels/*kernels.cpp"))
        clashes |= repeated(files_by_name(paths))
    assert clashes == {}


def test_local_names_are_found():
    text = """
namespace outer {
namespace {
using Pair = std::pair<int, int>;
constexpr int kMax = 3;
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
    assert list(local_names(text)) == [f"outer::{n}" for n in ("Pair", "kMax", "Part", "widen")]
