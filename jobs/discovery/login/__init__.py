"""An app's login: `learn.py` finds it and makes a profile, and `check.py` tries a profile's."""
