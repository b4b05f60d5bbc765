"""The formats and their rules, with no services. Start at `model/capability.py`.

`model/` defines capabilities and profiles, `loading/` reads and checks their files, `values/`
converts inputs and outputs, `policy/` decides what is allowed, and `runs/` holds a run's result.
"""
