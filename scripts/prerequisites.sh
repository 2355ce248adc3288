#!/bin/sh
# Names whatever is missing for a build, before anything is downloaded.

missing() {
  echo "Volley needs $1. On Debian or Ubuntu: sudo apt install $2" >&2
  status=2
}
status=0

if ! "$PYTHON" -c 'import sys; sys.exit(sys.version_info < (3, 11))' 2>/dev/null; then
  missing "Python 3.11 or later (make PYTHON=... names another than $PYTHON)" python3
else
  "$PYTHON" -c 'import ensurepip, venv' 2>/dev/null || missing "Python's venv module" python3-venv
  headers=$("$PYTHON" -c 'import sysconfig; print(sysconfig.get_path("include"))')
  [ -f "$headers/Python.h" ] || missing "Python's headers" python3-dev
fi

echo '#include <optional>' | $CXX -std=c++17 -x c++ -fsyntax-only - 2>/dev/null ||
  missing "a C++17 compiler (make CXX=... names another than $CXX)" g++

exit $status
