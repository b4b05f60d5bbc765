"""The MCP server, through which an outside agent discovers and runs tasks. Start at `server.py`."""
