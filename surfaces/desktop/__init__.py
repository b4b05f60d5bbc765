"""The desktop surface: one app on this machine's screen. Start at `surface.py`.

`find/` locates controls, `screen/` captures and follows windows, `input/` clicks and types, and
`system/` talks to X11 or macOS.
"""
