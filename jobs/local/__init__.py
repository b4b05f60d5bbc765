"""A run in this process, with no services, as `deskhand run` makes it. Start at `run.py`."""
