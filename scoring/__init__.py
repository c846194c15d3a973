"""Scoring of single-cell perturbation predictions. This library never imports Django."""
