"""Discovery on the queue: `tasks.py` and `teachings.py` ask for it, and `worker.py` does it."""
