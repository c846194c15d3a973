"""Turn a model's output into a valid entry. Every change is asked for, and is reported."""
