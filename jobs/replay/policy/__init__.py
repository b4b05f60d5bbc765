"""Applies the profile's policy to steps (`step_policy.py`) and to requests (`request_gate.py`)."""
