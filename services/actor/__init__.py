"""Plays games and jobs, and asks a dispatcher or a worker for every evaluation."""
