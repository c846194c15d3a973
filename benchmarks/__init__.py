"""Speed and memory, measured beside rivals in one run. docs/performance.md has the method."""

import compileall
from pathlib import Path

# The rivals are installed with bytecode. A checkout gets none under PYTHONDONTWRITEBYTECODE.
for _package in ("scoring", "leaderboard"):
    compileall.compile_dir(Path(__file__).parents[1] / _package, quiet=1)
