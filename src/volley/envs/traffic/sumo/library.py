"""libsumo, which is an extra."""

from typing import Any

from volley.errors import BadInput


def libsumo() -> Any:
    try:
        import libsumo
    except ModuleNotFoundError:
        raise BadInput(
            "SUMO is not installed. In Volley's checkout, run: .venv/bin/pip install -e '.[sumo]'"
        ) from None
    return libsumo
