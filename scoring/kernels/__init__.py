"""The compiled loops that touch cells. They know arrays, and nothing of files or labels.

numba notices a change only in the file that defines a cached kernel. So whatever decides a
kernel's result lives in that kernel's own file, or an upgrade could run stale machine code.
"""
