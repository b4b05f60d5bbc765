"""Applies a profile's rules to a step or a request. Start at `decide.py`."""
