"""Metrics: each is a function of a Comparison, with one entry in the catalog."""
