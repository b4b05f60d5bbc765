"""The mouse and the keyboard. Start at `actions.py`, which carries out one `Act`."""
