"""What a capability acts on. Start at `protocol.py`, which each folder here implements."""
