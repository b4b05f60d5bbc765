"""A session's requests. Start at `traffic.py`, which asks the engine's gate about each one."""
