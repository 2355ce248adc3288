"""Learning curves across runs and seeds, for `volley plot`."""
