"""The run folder. `docs/formats.md` describes its files."""
