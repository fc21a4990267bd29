"""A script that reads one file with pyreadstat, and writes the result as a pickle.

The C library under pyreadstat crashes on some damaged files, so it runs in a process of its own.
"""

import pickle
import sys


def _read(reader: str, path: str, *folders: str) -> None:
    sys.path[:] = folders  # not through PYTHONPATH, which would run any sitecustomize.py in them
    import pyreadstat

    try:
        columns, about = getattr(pyreadstat, reader)(path, output_format="dict")
    except Exception as error:
        sys.exit(str(error) or type(error).__name__)
    pickle.dump((columns, about.variable_value_labels, about.variable_measure), sys.stdout.buffer)


if __name__ == "__main__":
    _read(*sys.argv[1:])
