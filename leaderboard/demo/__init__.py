"""Simulated challenges with simulated teams, whose files are really scored."""
