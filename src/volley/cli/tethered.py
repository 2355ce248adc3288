"""The `volley` command as `volley.train` starts it: it saves and stops if its caller dies."""

import sys

from volley.cli.main import main
from volley.fleet.lifetime import stop_with_supervisor

if __name__ == "__main__":
    sys.argv[0] = "volley"
    stop_with_supervisor()
    main()
