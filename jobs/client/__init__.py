"""The Python API. Start at `client.py`; `submission.py` turns inputs into queued runs."""
