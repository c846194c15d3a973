"""How a benchmark ends."""

import sys


def conclude(verdicts: dict[str, bool]) -> None:
    """Print each finding, and exit with 1 if any misses its target."""
    for finding, met in verdicts.items():
        print(f"{'Met' if met else 'Missed'}: {finding}")
    sys.exit(not all(verdicts.values()))
