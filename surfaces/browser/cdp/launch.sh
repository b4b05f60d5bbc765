#!/bin/sh
# Playwright starts this in Chromium's place. A `#!` line can't name the worker's own Python.
exec "$LAUNCHER_PYTHON" -I -S "$LAUNCHER_SCRIPT" "$@"
