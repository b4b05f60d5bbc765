"""Turns the steps that were taken into a capability, and proves it. Start at `compiler.py`."""
