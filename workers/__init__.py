"""The long-lived processes of a fleet, a module for each.

`runtime/` is what they share, and `up/` starts them all on one machine.
"""
