"""Asks the surface about conditions, and waits for them. Start at `waiting.py`."""
