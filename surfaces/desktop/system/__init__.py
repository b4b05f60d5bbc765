"""Window systems. `protocol.py` says what each folder here provides."""
