"""Linux: X11 for windows and input, and AT-SPI for the accessibility tree. Start at `x11.py`."""
