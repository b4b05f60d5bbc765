"""Repairs a capability after its app has changed. Start at `repairer.py`."""
