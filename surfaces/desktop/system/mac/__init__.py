"""macOS: Quartz for windows and input, and the accessibility API. Start at `quartz.py`."""
