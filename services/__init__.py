"""The four processes of a fleet. Each has a `serve` function in its `service.py`."""
