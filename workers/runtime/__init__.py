"""What every worker is made of. Start at `host.py`; `heartbeat.py` renews the leases."""
