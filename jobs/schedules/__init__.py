"""Runs by the clock, and for each file that arrives. Start at `scheduler.py`."""
