"""The `volley` command as `volley.train` starts it: it saves and stops if its caller dies.

A failure's message also goes to stdout, apart from the progress, for the caller to raise.
"""

import sys

from volley.cli.main import main
from volley.errors import Failure
from volley.fleet.lifetime import stop_with_supervisor

if __name__ == "__main__":
    sys.argv[0] = "volley"
    stop_with_supervisor()
    try:
        main()
    except SystemExit as end:
        if isinstance(end.__context__, Failure):
            print(end.__context__)
        raise
