"""Learn probabilistic graphical models from data."""

from pgmkit.errors import (
    DataError,
    DataWarning,
    Error,
    FormatError,
    ImpossibleEvidence,
    Interrupted,
    KnowledgeError,
    OptionError,
    TooLarge,
)
