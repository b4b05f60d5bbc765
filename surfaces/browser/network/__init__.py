"""A session's requests. Start at `traffic.py`, which puts each to the engine's gate."""
