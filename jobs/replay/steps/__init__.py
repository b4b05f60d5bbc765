"""Takes a capability's steps: locate, act, verify. Start at `flow.py`, then `act.py`."""
