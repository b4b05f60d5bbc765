"""Runs and batches. `runs.py` queues and reads them, and `lease.py` is a worker's hold on one."""
