"""One attempt on a worker, from a delivered id to its recorded end. Start at `runner.py`."""
