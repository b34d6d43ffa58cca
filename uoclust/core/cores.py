"""Kept apart from `runner`, so that the launchers start without NumPy."""

import os

MOST_THREADS = 8  # unless more are asked for
SLOTS = "UOCLUST_SLOTS"  # the local launcher tells its jobs how many it would run at once


def usable_cores() -> int:
    return os.process_cpu_count() or 1
