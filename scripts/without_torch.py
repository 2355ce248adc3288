"""Prints Volley's requirements, less torch."""

import tomllib
from pathlib import Path

project = tomllib.loads(Path("pyproject.toml").read_text(encoding="utf-8"))["project"]
print(*(line for line in project["dependencies"] if not line.startswith("torch")), sep="\n")
