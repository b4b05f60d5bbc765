"""The replay engine: follows a capability on any surface, with no planner.

Start at `engine.py`, then `attempt_flow.py`. `steps/` takes each step, `screen/` waits for and
reads conditions, `commits/` judges writes, `policy/` applies rules, and `handoff/` serves a person.
"""
