"""Runs the `volley` command as a `ChildProcess`, so that it stops if its caller dies.

A failure's message is reported apart from the progress lines, so that the caller can raise it.
"""

import sys

from volley.cli.main import main
from volley.errors import Failure
from volley.runtime.shutdown import report_fatal_error, stop_with_parent

if __name__ == "__main__":
    sys.argv[0] = "volley"
    stop_with_parent()
    try:
        main()
    except SystemExit as end:
        if isinstance(end.__context__, Failure):
            report_fatal_error(str(end.__context__))
        raise
