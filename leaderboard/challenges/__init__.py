"""Challenges, their phases and the versions of their scoring."""
