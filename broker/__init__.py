"""All that touches Redis. Start at `broker.py`, which puts the parts together.

Each change of state is one script in `lua/`, where `_base.lua` maps the keys. `runs/` holds runs
and their leases, `fleet/` the workers and what is published, and `accounts/` users and webhooks.
"""
