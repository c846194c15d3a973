"""How kernels are compiled."""

from collections.abc import Callable
from typing import Any, TypeVar, cast

import numba
from llvmlite import ir
from numba.core import cgutils
from numba.extending import intrinsic

F = TypeVar("F", bound=Callable[..., Any])

# Sums may be reordered so that they vectorise. NaN and infinity keep their meaning, and a
# division stays a division: equal ratios must give equal bits.
_OPTIONS = {"nogil": True, "error_model": "numpy", "fastmath": {"reassoc", "contract", "nsz"}}


def kernel(function: F) -> F:
    """Compile a function that runs without the GIL, and keep its machine code on disk."""
    return cast(F, numba.njit(cache=True, **_OPTIONS)(function))


def inlined(function: F) -> F:
    """Compile a helper into the kernels that call it."""
    return cast(F, numba.njit(forceinline=True, no_cpython_wrapper=True, **_OPTIONS)(function))


def instruction(definition: Callable[..., Any]) -> Callable[..., Any]:
    """Make a function of LLVM instructions callable from kernels."""
    return cast(Callable[..., Any], intrinsic(definition))


def address(context: Any, builder: Any, array_type: Any, array: Any, position: Any) -> Any:
    return builder.gep(context.make_array(array_type)(context, builder, array).data, [position])


@instruction
def prefetch(_typing: Any, array: Any, position: Any) -> Any:
    """Ask for the cache line of `array[position]`. A position out of bounds is harmless."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> None:
        pointer = address(context, builder, signature.args[0], *args)
        word = ir.IntType(32)
        shape = ir.FunctionType(ir.VoidType(), [cgutils.voidptr_t, word, word, word])
        hint = cgutils.get_or_insert_function(builder.module, shape, "llvm.prefetch.p0")
        builder.call(hint, [builder.bitcast(pointer, cgutils.voidptr_t), word(0), word(2), word(1)])

    return numba.void(array, numba.int64), emit
