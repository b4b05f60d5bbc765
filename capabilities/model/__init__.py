"""The models of a capability and of an app profile. Start at `capability.py`."""
