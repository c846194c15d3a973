"""The public pages: boards and entries."""
