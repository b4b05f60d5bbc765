"""The browser surface. `chromium.py` opens sessions, and `surface.py` is the way into one.

`cdp/` talks to Chromium, `page/` follows and searches its pages, `input/` clicks and types,
`network/` judges and sends requests, and `capture/` takes pictures.
"""
