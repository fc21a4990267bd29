"""For the few tests that need some work to get done within a real time limit."""

import contextlib
import functools
import inspect

import pgmkit as pk

_STRETCHES = (1, 5, 25)


def given_enough_time(seconds):
    """Passes the test a `time_limit`, and a longer one if too little got done.

    The core reads the real clock, so a busy machine does less work within the same limit.
    """

    def decorate(test):
        @functools.wraps(test)
        def run(**fixtures):
            for stretch in _STRETCHES[:-1]:
                with contextlib.suppress(AssertionError, pk.TooLarge):
                    return test(**fixtures, time_limit=seconds * stretch)
            return test(**fixtures, time_limit=seconds * _STRETCHES[-1])

        parameters = inspect.signature(test).parameters.values()
        run.__signature__ = inspect.Signature([p for p in parameters if p.name != "time_limit"])
        return run

    return decorate
