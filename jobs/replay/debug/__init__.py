"""Help with a step that does not work: the page as text, near misses, and pauses.

`snapshot.py` serves every failure. `pause.py` serves `deskhand run --step`.
"""
