"""Keeps the roster, stores experience, trains, and publishes weights."""
