"""Keeps what native libraries and their subprocesses print out of a process's own output."""

import fcntl
import io
import os
import sys

# A stream closes when it is collected, as it would be once a caller replaces `sys.stdout`.
_reserved: list[object] = []


def reserve_stdout() -> None:
    """Moves `sys.stdout` to a private descriptor, and points descriptor 1 at standard error.

    It is never undone, since C buffers what it prints until the process exits. A terminal carries
    nothing that a program reads, so it is left alone, as is a stream that the caller has replaced.
    """
    shared = sys.stdout
    is_original = shared is sys.__stdout__ and isinstance(shared, io.TextIOWrapper)
    if not is_original or shared.isatty() or sys.__stderr__ is None:
        return
    shared.flush()
    unbuffered = getattr(shared, "write_through", False)  # as under `python -u`
    file = os.fdopen(fcntl.fcntl(1, fcntl.F_DUPFD_CLOEXEC, 3), "wb", 0 if unbuffered else -1)
    sys.stdout = io.TextIOWrapper(file, shared.encoding, shared.errors, write_through=unbuffered)
    _reserved.append(sys.stdout)
    os.dup2(2, 1)
