"""Which kind of conditional distribution each node gets, given its type and its parents'."""

from collections.abc import Collection, Iterable, Mapping, Sized
from dataclasses import dataclass, field, replace

from pgmkit.base.errors import OptionError
from pgmkit.base.options import one_of
from pgmkit.base.wording import listing
from pgmkit.data.column_types import has_states

Types = Mapping[str, str]

NAMES = ("auto", "additive", "conditional_gaussian", "tree")


@dataclass(frozen=True)
class LocalModel:
    """One of `NAMES`, and whether each regression has an offset for every group of rows."""

    name: str = "auto"
    random_intercept: bool = False
    growth: object = None
    """The score by which trees grow, if not the call's own. With neither, it is BIC."""
    replaces_tables: bool = True
    """Whether a fit may put another form in place of a table. Not under the user's own prior."""
    is_implied: bool = field(default=False, compare=False)
    """Whether the random intercepts come with the default score, and were not asked for."""

    def grown_by(self, score: object) -> "LocalModel":
        """The same model, whose trees grow by this score unless they have one already."""
        return replace(self, growth=score) if self.name == "tree" and self.growth is None else self

    def permits(self, parent: str, child: str, types: Types) -> bool:
        """Whether the model has a distribution for `child` with this among its parents."""
        return self.kind_for(types[child], [types[parent]]) is not None

    def require_types(self, names: Iterable[str], types: Types) -> None:
        """Raise an error if the model has no place for one of these columns."""
        if self.name != "conditional_gaussian":
            return
        if counts := [name for name in names if types[name] == "count"]:
            raise OptionError(
                f"local_model='conditional_gaussian' has no distribution for the counts in "
                f"{listing(counts)}. Declare them continuous, or use local_model='auto'."
            )

    def kind_of(
        self, child: str, parents: Iterable[str], types: Types, states: Mapping[str, Sized]
    ) -> str:
        """The child's distribution. Only a categorical child's states are looked up.

        >>> types = {"sex": "categorical", "age": "continuous"}
        >>> LocalModel().kind_of("sex", ["age"], types, {"sex": ("f", "m")})
        'logistic'
        """
        parents = tuple(parents)
        self.require_types((child, *parents), types)
        if barred := [parent for parent in parents if not self.permits(parent, child, types)]:
            raise OptionError(
                f"With local_model='conditional_gaussian', the categorical {child!r} cannot have "
                f"a continuous parent, but it has {listing(barred)}. Use local_model='auto'."
            )
        size = len(states[child]) if has_states(types[child]) else 0
        kind = self.kind_for(types[child], [types[parent] for parent in parents], size)
        assert kind is not None
        return kind

    def kind_for(self, child: str, parents: Collection[str], states: int = 2) -> str | None:
        """The kind for a child and parents of these types, or None if the model has none."""
        if child == "count":
            return "poisson"
        if child == "continuous":
            is_split = self.name == "conditional_gaussian" and any(map(has_states, parents))
            return "conditional_gaussian" if is_split else "normal"
        if self.name != "additive" and all(map(has_states, parents)):
            return "tree" if self.name == "tree" else "table"
        if self.name == "conditional_gaussian":
            return None
        return "logistic" if states <= 2 else "softmax"


DEFAULT_MODEL = LocalModel()


def checked_local_model(local_model: object, random_intercept: object = False) -> LocalModel:
    name = one_of("local_model", local_model, NAMES)
    if not isinstance(random_intercept, bool):
        raise OptionError(
            f"random_intercept must be True or False; got {random_intercept!r:.60}. "
            "The groups come from Dataset(groups=...)."
        )
    if random_intercept and name in ("conditional_gaussian", "tree"):
        raise OptionError("random_intercept needs local_model='additive' or 'auto'")
    return LocalModel(name, random_intercept)
