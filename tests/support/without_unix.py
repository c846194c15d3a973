"""Run a command, or `-c CODE`, without what Python does not have on Windows."""

import mmap
import os
import runpy
import sys
from pathlib import Path

for name in ("fcntl", "resource"):
    sys.modules[name] = None
for name in ("pread", "preadv", "pwrite", "O_DIRECTORY", "sched_getaffinity", "posix_fallocate"):
    vars(os).pop(name, None)
os.process_cpu_count = os.cpu_count  # as it is where there is no affinity
del mmap.MADV_DONTNEED
rename = os.rename


def rename_but_not_onto_a_file(source, target):
    if Path(target).exists():
        raise FileExistsError(target)
    rename(source, target)


os.rename = rename_but_not_onto_a_file

if sys.argv[1] == "-c":
    exec(sys.argv[2])
else:
    runpy.run_module("leaderboard", run_name="__main__")
