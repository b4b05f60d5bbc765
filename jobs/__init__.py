"""The work itself. Start at `replay/engine.py`.

`replay/` follows a capability, and `discovery/` learns one. `fleet/` runs either on a worker, and
`local/` in this process. `client/` queues runs, and `sheets/` reads and writes a batch's files.
"""
