"""Divide one screen into training, validation and final sets, by target gene."""
