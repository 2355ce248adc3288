"""Evaluates batches, on a GPU, a CPU or the stub."""
