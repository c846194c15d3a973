"""The pass over cells and the discrimination distances, as whole-array operations for CuPy.

`xp` is the array library. A function that is new here must be added to the tests' stand-in for
CuPy, which refuses what CuPy refuses. docs/gpu.md lists where CuPy and NumPy differ.
"""
