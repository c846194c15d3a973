"""Validation. Every message says what is wrong, how much, where, and what to do about it."""
