"""An operator's time on a parked run's screen. Start at `visit.py`."""
