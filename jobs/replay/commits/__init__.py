"""Decides what was written. `tracker.py` gathers the facts, and `verdicts.py` is the table."""
