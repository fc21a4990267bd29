"""What a network remembers of having been fitted to a data set with missing values."""

from dataclasses import dataclass

from pgmkit.base.wording import counted, listing

EXACT, MONTE_CARLO = "em", "monte_carlo_em"


@dataclass(frozen=True, repr=False)
class EMRecord:
    """How expectation-maximisation went."""

    method: str
    """Is "em", or "monte_carlo_em" if some missing values were sampled rather than summed out."""
    trace: tuple[float, ...]
    """The objective at the start and after each iteration: log-likelihood plus log prior."""
    log_likelihood: float
    """Of the observed cells, at the end. It is NaN if `time_limit` left no time to find it."""
    converged: bool
    rows: int
    rows_with_gaps: int
    gaps: int
    """Empty cells, not counting those of latent nodes."""
    latent: tuple[str, ...] = ()
    restarts: int = 0
    """Further starts that were tried. The trace is of the best."""
    search: str = ""
    """What the search for the graph did about the missing values, if `learn` made the network."""
    updated: bool = False
    """Whether `update` has added rows since. The counts of rows and missing values include them."""

    @property
    def exact(self) -> bool:
        return self.method == EXACT

    @property
    def iterations(self) -> int:
        return max(len(self.trace) - 1, 0)

    def __repr__(self) -> str:
        ending = "converged in" if self.converged else "NOT converged after"
        starts = f", best of {self.restarts + 1:,} starts" if self.restarts else ""
        lines = [
            f"Fitted by {'EM' if self.exact else 'Monte Carlo EM'}: {ending} "
            f"{counted(self.iterations, 'iteration')}{starts}; log-likelihood "
            f"{'' if self.exact else 'about '}{self.log_likelihood:,.2f}"
        ]
        if self.updated and not self.trace:  # the first fit needed no EM
            lines.clear()
        if self.gaps:
            lines.append(
                f"{counted(self.gaps, 'missing value')} in {self.rows_with_gaps:,} of "
                f"{counted(self.rows, 'row')} taken as missing at random; no row was dropped"
            )
        if self.latent:
            lines.append(f"Latent: {listing(self.latent, show=str)}")
        if self.search:
            lines.append(f"Structure: {self.search}")
        if self.updated:
            lines.append("Updated since with more rows, which any log-likelihood above leaves out")
        return "\n".join(lines)
