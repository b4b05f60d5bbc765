"""Takes a planner's or a person's steps through the engine. Start at `loop.py`."""
