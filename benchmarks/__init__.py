"""Speed and memory, measured beside rivals in one run. docs/performance.md has the method."""
