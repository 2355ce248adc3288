"""Settings: their schema, and how presets, files and flags become a run's config."""
