"""The wire contract in code. `proto/README.md` is its specification."""
