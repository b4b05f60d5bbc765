"""Discovery: from a goal in plain words to a proven capability. Start at `job.py`.

`explore/` takes the steps that one of `planners/` chooses, and `compile/` makes a capability of
them. `reconciling.py` and `outcomes.py` make its write safe, and `drafts.py` keeps what worked.
`repair/` fixes one, `fleet/` runs these on a worker, and `mcp/` serves an outside agent.
"""
