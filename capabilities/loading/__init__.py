"""Reads capabilities and profiles from YAML or JSON, checks them, and writes them back.

Start at `load.py`. `checks.py` and `name_checks.py` find what a model alone can't.
"""
