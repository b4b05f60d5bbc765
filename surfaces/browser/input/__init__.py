"""Trusted clicks, keys and files. Start at `actions.py`, which carries out one `Act`."""
