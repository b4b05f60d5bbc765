"""The HTTP API (`api/`), the pages (`pages/`) and the live view. Start at `app.py`.

Every request passes `security.py`, and `webhooks.py` signs and sends webhooks.
"""
