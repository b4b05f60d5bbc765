"""The command line. Start at `main.py`, which registers the modules in `commands/`."""
