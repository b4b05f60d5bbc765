"""Starting Chromium, and the DevTools protocol connection to it. Start at `connection.py`."""
