"""Discovery on the queue: `tasks.py` asks for it, and `worker.py` carries it out."""
