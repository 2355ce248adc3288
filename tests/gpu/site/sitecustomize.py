"""Gives the simulated card to each process that uses torch, if this folder is on `PYTHONPATH`."""

import sys

if {"learner", "gpu-worker", "volley.config.device_probe"} & set(sys.orig_argv):
    from simulated_cuda import simulated_cuda

    simulation = simulated_cuda()
    simulation.__enter__()
