"""Errors that reach the user as one message, with no traceback."""


class Failure(Exception):
    """Something went wrong that the message explains in full."""

    exit_code = 1


class BadInput(Failure):
    """The user asked for something impossible. The message names the cause and the way out."""

    exit_code = 2


class Halt(Failure):
    """The run ended on purpose, and starting it again unchanged would not help."""


class Finished(Halt):
    """The run has done what it was asked to do, and is saved."""

    exit_code = 0
