"""Discovery: from a goal in plain words to a proven capability. Start at `job.py`.

`explore/` takes the steps that one of `planners/` chooses, and `compile/` makes a capability of
them. `repair/` mends one, `fleet/` does all this on a worker, and `mcp/` serves an outside agent.
"""
