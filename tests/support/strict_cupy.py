"""A stand-in for CuPy that computes with NumPy, and is at least as strict as CuPy 13.4.

It has only the functions, arguments and types that were checked against CuPy's source. It refuses
to mix its arrays with the host's, takes subnormal float32 for zero, leaves sums and products a
rounding error away from NumPy's, and counts the memory that its arrays hold.
"""

import operator
import threading
import weakref
from importlib.machinery import ModuleSpec
from types import ModuleType, SimpleNamespace

import numpy as np

DTYPES = {np.dtype(name) for name in ("bool", "int32", "int64", "float32", "float64")}


class Memory:
    def __init__(self):
        self.held = self.peak = 0
        #: The type and size of each array that came from the host.
        self.uploads = []
        self._lock = threading.RLock()

    def change(self, by):
        with self._lock:
            self.held += by
            self.peak = max(self.peak, self.held)


class Array:
    __array_ufunc__ = None
    __hash__ = None

    def __init__(self, data, memory, base=None):
        if data.dtype not in DTYPES:
            raise TypeError(f"{data.dtype} has not been checked on CuPy")
        self._data, self._memory, self._base = data, memory, base
        if base is None:
            memory.change(data.nbytes)
            weakref.finalize(self, memory.change, -data.nbytes)

    def __array__(self, *_args, **_options):
        raise TypeError("Implicit conversion to a NumPy array")

    def __bool__(self):
        raise TypeError("Implicit conversion to a Python value")

    def __iter__(self):
        raise TypeError("A loop over an array on the card")

    def __len__(self):
        return len(self._data)

    def __getitem__(self, index):
        index = self._checked(index)
        if isinstance(index, np.ndarray):
            return Array(self._data[index], self._memory)
        return self._view(self._data[index])

    def __setitem__(self, index, values):
        index = self._checked(index)
        written = np.zeros(len(self), bool)
        written[index] = True
        if written.sum() < index.size:
            raise IndexError("Which of two writes to one place wins is undefined")
        self._data[index] = _on_card(values)

    def _checked(self, index):
        if isinstance(index, Array) and index._data.dtype.kind == "i":
            if (index._data < 0).any():
                raise IndexError("A negative position")
            return index._data
        for part in index if isinstance(index, tuple) else [index]:
            if not (part is None or isinstance(part, slice)):
                raise TypeError(f"Indexing by {type(part)} has not been checked on CuPy")
        return index

    def _view(self, data):
        return Array(data, self._memory, base=self)

    @property
    def T(self):
        return self._view(self._data.T)

    def reshape(self, *shape):
        return self._view(self._data.reshape(*shape))

    def view(self, dtype):
        return self._view(self._data.view(dtype))

    def astype(self, dtype):
        with np.errstate(over="ignore"):
            return Array(_flushed(_flushed(self._data).astype(dtype)), self._memory)


def _flushed(data):
    return data * (np.abs(data) >= np.finfo("f4").tiny) if data.dtype == np.float32 else data


def _on_card(value):
    if isinstance(value, Array):
        return value._data
    if type(value) not in (int, float):
        raise TypeError(f"Unsupported type {type(value)}")
    return value


def _apply(function, *operands):
    arrays = [own for own in operands if isinstance(own, Array)]
    if not arrays or any(own._data.dtype == np.float32 for own in arrays):
        raise TypeError("It takes an array on the card, and float32 would be flushed")
    with np.errstate(all="ignore"):
        return Array(np.asarray(function(*map(_on_card, operands))), arrays[0]._memory)


def _unary(function):
    return lambda a, /: _apply(function, a)


def _rounded_otherwise(function):
    def nudged(*operands):
        exact = function(*operands)
        return np.where(exact == np.rint(exact), exact, np.nextafter(exact, np.inf))

    return nudged


def _product(a, b):
    """A library may round one column of a product unlike another."""
    return (a @ b) * (1 + 2.0**-52 * (np.arange(b.shape[1]) % 3))


for _name in ("add", "sub", "mul", "truediv", "floordiv", "mod", "and", "lt", "eq", "ne", "invert"):
    _op = getattr(operator, f"__{_name}__")
    setattr(Array, f"__{_name}__", lambda *own, op=_op: _apply(op, *own))
    setattr(Array, f"__r{_name}__", lambda a, b, op=_op: _apply(op, b, a))
Array.__matmul__ = lambda a, b: _apply(_product, a, b)


def strict_cupy(free=8 << 30):
    """A new module, with a card that has this many bytes free."""
    xp, memory = ModuleType("cupy"), Memory()

    def asarray(values, /):
        if isinstance(values, Array):
            return values
        memory.uploads.append((values.dtype, values.size))
        return Array(values.copy(), memory)

    def searchsorted(a, v, /, side="left"):
        if a._data.ndim != 1 or a._data.dtype != v._data.dtype or (np.diff(a._data) < 0).any():
            raise ValueError("It takes a sorted vector, and values of its type")
        return _apply(lambda *own: np.searchsorted(*own, side), a, v)

    def sort(a, /):
        scratch = Array(a._data, memory)  # a radix sort takes a second buffer
        return _apply(np.sort, scratch)

    def fuse(function, /):
        def fused(*arrays):
            scratch = Memory()  # a fused kernel stores nothing but its result
            result = function(*(Array(own._data, scratch, own) for own in arrays))
            return Array(result._data, memory)

        return fused

    runtime = SimpleNamespace(
        memGetInfo=lambda: (free, free), getDeviceProperties=lambda _: {"name": b"Stand-in"}
    )
    vars(xp).update(
        __spec__=ModuleSpec("cupy", None),
        memory=memory,
        cuda=SimpleNamespace(runtime=runtime),
        float64=np.float64,
        asarray=asarray,
        asnumpy=lambda a, /: a._data.copy(),
        arange=lambda *ends: Array(np.arange(*map(_on_card, ends)), memory),
        zeros=lambda n, dtype=float, /: Array(np.zeros(_on_card(n), dtype), memory),
        concatenate=lambda parts, /: _apply(lambda *own: np.concatenate(own), *parts),
        sum=lambda a, /, axis: _apply(_rounded_otherwise(lambda own: own.sum(axis)), a),
        cumsum=lambda a, /: _apply(np.cumsum, a),
        minimum=lambda a, b, /: _apply(np.minimum, a, b),
        where=lambda mask, a, b, /: _apply(np.where, mask, a, b),
        searchsorted=searchsorted,
        sort=sort,
        fuse=fuse,
    )
    for name in ("abs", "rint", "log1p", "expm1"):
        setattr(xp, name, _unary(getattr(np, name)))
    return xp
