"""The process's cap on memory. The command reads it before NumPy is imported."""

import resource


def process_cap() -> int:
    """The bytes that `ulimit -v` and `ulimit -d` allow this process."""
    space, data = resource.getrlimit(resource.RLIMIT_AS), resource.getrlimit(resource.RLIMIT_DATA)
    return min(space[0] % 2**63, data[0] % 2**63)  # no cap is -1
