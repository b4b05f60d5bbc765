"""Pictures of a session: masked screenshots, the live view and video."""
