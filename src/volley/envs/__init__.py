"""Environments, stepped many at a time: Volley's own in C++, and users' in Python."""
