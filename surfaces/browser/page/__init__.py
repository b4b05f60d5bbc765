"""Windows, frames and documents, and the search of them. Start at `query.py`.

The scripts in `js/` run inside the page, all but `timers.js` in an isolated world.
"""
