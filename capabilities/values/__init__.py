"""Typed values: parsed from users, spelled for an app, and read back from its screen.

Start at `convert.py`. `templates.py` fills `{name}`, and `keys.py` tells when two runs are one.
"""
