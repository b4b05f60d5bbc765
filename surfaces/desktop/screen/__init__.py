"""The app's window as pictures and boxes, and when it is ready. Start at `scene.py`."""
