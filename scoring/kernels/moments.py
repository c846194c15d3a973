"""Gene by gene: sums, the jackknife, and the keys that the rank test compares.

The rows of one group are transposed a tile of genes at a time, so the gene-major copy never
leaves the processor's cache.

The jackknife needs, per gene and cell, how far the group's log profile moves without that cell.
With P the gene's sum, S the group's, T the cell's, y the entry and a = target * P / S, that is

    d = log1p(w * (u - y * (1 + u) / P)),   where w = a / (1 + a) and u = T / (S - T).

`zero_terms` sums d and d² as if every entry were zero; `sweep` corrects for those that are not.
"""

import numpy as np

from scoring.arrays import Array, Floats, Ints, Mask
from scoring.kernels.jit import inlined, kernel, prefetch

TILE = 128
MAX_ROWS = 1024

NOTHING, LOG1P, EXPM1 = 0, 1, 2
#: Larger values are taken as this, so that their expm1 is finite.
LARGEST_LOG = 700.0

_SMALL = 0.04  # below this, six terms give log1p to a relative 6e-10
_ZERO_TERMS = 12
_ZERO_SERIES_BOUND = 0.12  # below this, _ZERO_TERMS terms do as well


@kernel
def sweep(
    values: Array,
    genes: Array,
    starts: Ints,
    ends: Ints,
    divisors: Floats,
    ranked: Mask,
    keys: Array,
    bounds: Array,
    sums: Floats,
    scaled_sums: Floats,
    transform: int,
    factor: float,
    transformed_sums: Floats,
    u: Floats,
    profile_scale: float,
    shifts: Floats,
    add_up: bool,
    jackknife: bool,
) -> float:
    """Pass once over tidy rows, at most MAX_ROWS of them.

    With `add_up`, add each gene's values to `sums`, and its values over their rows' `divisors` to
    `scaled_sums`. The latter also go into `keys[bounds[g]:bounds[g + 1]]` for `ranked` genes, as
    float32. Their `transform`, log1p(factor * x) or expm1(x), is added to `transformed_sums`.

    With `jackknife`, for which `sums` must come to cover the whole group, add the corrections of d
    to `shifts` and return the sum of the corrections of d². Otherwise return the sum of the
    squared logs: of the LOG1P values under that transform, and else of the values as stored.
    """
    n, n_genes = len(starts), len(sums)
    stride = (n | 15) + 17 if n & 16 else (n | 15) + 33  # an odd multiple of 16: no cache aliasing
    tile_values = np.empty(TILE * stride, values.dtype)
    tile_rows = np.empty(TILE * stride, np.uint16)
    fill = np.empty(TILE, np.uint32)
    gathered = np.empty(n)
    cursors = starts.copy()
    written, squares = 0, 0.0
    for first in range(0, n_genes, TILE):
        for slot in range(TILE):
            fill[slot] = slot * stride
        _transpose(values, genes, cursors, ends, first, fill, tile_values, tile_rows)
        for gene in range(first, min(first + TILE, n_genes)):
            low, high = (gene - first) * stride, fill[gene - first]
            y, rows = tile_values[low:high], tile_rows[low:high]
            if add_up:
                bounds[gene] = written
                out = keys[written:]
                total, scaled, square = 0.0, 0.0, 0.0
                for j in range(len(y)):
                    gathered[j] = divisors[rows[j]]
                for j in range(len(y)):
                    ratio = gathered[j] = y[j] / gathered[j]
                    total += y[j]
                    square += np.float64(y[j]) * y[j]
                    scaled += ratio
                    out[j] = ratio
                sums[gene] += total
                scaled_sums[gene] += scaled
                written += len(y) * ranked[gene]
                if transform == LOG1P:
                    total, square = _log_sums(gathered[: len(y)], factor)
                    transformed_sums[gene] += total
                elif transform == EXPM1:
                    transformed_sums[gene] += _expm1_sum(gathered[: len(y)])
                squares += 0.0 if jackknife else square
            if jackknife and len(y):
                for j in range(len(y)):
                    gathered[j] = u[rows[j]]
                shift, square = _corrections(y, gathered, sums[gene], profile_scale)
                shifts[gene] += shift
                squares += square
    if add_up:
        bounds[n_genes] = written
    return squares


@inlined
def _transpose(
    values: Array,
    genes: Array,
    cursors: Ints,
    ends: Ints,
    first: int,
    fill: Array,
    tile_values: Array,
    tile_rows: Array,
) -> None:
    for row in range(len(cursors)):
        ahead = cursors[min(row + 4, len(cursors) - 1)]
        for line in range(0, 96, 16):
            prefetch(genes, ahead + line)
            prefetch(values, ahead + line)
        at, end = np.uint64(cursors[row]), np.uint64(ends[row])
        while at < end:
            slot = np.uint64(genes[at] - first)
            if slot >= np.uint64(TILE):
                break
            to = fill[slot]
            fill[slot] = to + 1
            tile_values[to] = values[at]
            tile_rows[to] = row
            at += np.uint64(1)
        cursors[row] = at


@inlined
def _log_sums(x: Floats, factor: float) -> tuple[float, float]:
    total, square = 0.0, 0.0
    for j in range(len(x)):
        log = _log1p(factor * x[j])
        total += log
        square += log * log
    return total, square


@inlined
def _expm1_sum(x: Floats) -> float:
    total = 0.0
    for j in range(len(x)):
        total += _expm1(x[j])
    return total


@inlined
def _corrections(y: Array, u: Floats, total: float, profile_scale: float) -> tuple[float, float]:
    per_count = profile_scale / (1 + profile_scale * total)
    w = per_count * total
    shift, square, size = 0.0, 0.0, 0.0
    for j in range(len(y)):
        if_zero = w * u[j]
        x = if_zero - per_count * y[j] * (1 + u[j])
        d, d_zero = _small_log1p(x), _small_log1p(if_zero)
        shift += d - d_zero
        square += (d - d_zero) * (d + d_zero)
        size += (x * x + if_zero * if_zero) ** 2
    if size < _SMALL**4:
        return shift, square
    shift, square = 0.0, 0.0
    for j in range(len(y)):
        if_zero = w * u[j]
        d, d_zero = _log1p(if_zero - per_count * y[j] * (1 + u[j])), _log1p(if_zero)
        shift += d - d_zero
        square += (d - d_zero) * (d + d_zero)
    return shift, square


@kernel
def zero_terms(sums: Floats, u: Floats, profile_scale: float, shifts: Floats) -> float:
    """Add each gene's sum of log1p(w * u) over cells to `shifts`; return the sum of squares."""
    squares = 0.0
    largest = 0.0
    for cell in range(len(u)):
        largest = max(largest, abs(u[cell]))
    if largest >= _ZERO_SERIES_BOUND:
        for gene in range(len(sums)):
            w = 1 - 1 / (1 + profile_scale * sums[gene])
            shift = 0.0
            for cell in range(len(u) if w else 0):
                d = _log1p(w * u[cell])
                shift += d
                squares += d * d
            shifts[gene] += shift
        return squares

    # log1p(x) = -Σ (-x)^k / k, and its square is 2 Σ H(k-1) (-x)^k / k for harmonic numbers H.
    # So both sums over cells are polynomials in w, with the moments of u in their coefficients.
    moments = np.zeros(_ZERO_TERMS)
    for cell in range(len(u)):
        power = 1.0
        for k in range(_ZERO_TERMS):
            power *= -u[cell]
            moments[k] += power
    of_log, of_square, harmonic = np.empty(_ZERO_TERMS), np.empty(_ZERO_TERMS), 0.0
    for k in range(_ZERO_TERMS):
        of_log[k] = -moments[k] / (k + 1)
        of_square[k] = -2 * harmonic * of_log[k]
        harmonic += 1 / (k + 1)
    for gene in range(len(sums)):
        w = 1 - 1 / (1 + profile_scale * sums[gene])
        shift, square = 0.0, 0.0
        for k in range(_ZERO_TERMS):
            shift = (shift + of_log[_ZERO_TERMS - 1 - k]) * w
            square = (square + of_square[_ZERO_TERMS - 1 - k]) * w
        shifts[gene] += shift
        squares += square
    return squares


@kernel
def log_profile(sums: Floats, profile_scale: float, out: Floats) -> None:
    for gene in range(len(sums)):
        out[gene] = _log1p(sums[gene] * profile_scale)


@inlined
def _small_log1p(x: float) -> float:
    return x * (1 + x * (-1 / 2 + x * (1 / 3 + x * (-1 / 4 + x * (1 / 5 - x * (1 / 6))))))


@inlined
def _log1p(x: float) -> float:
    """log(1 + x) to an absolute 1e-15, in arithmetic that vectorises, as libm's does not."""
    bits = np.float64(1 + x).view(np.int64)
    exponent = (bits - 0x3FE6A09E667F3BCD) >> 52  # leaves a mantissa between √½ and √2
    mantissa = np.int64(bits - (exponent << 52)).view(np.float64)
    s = (mantissa - 1) / (mantissa + 1)
    q = s * s
    tail = 1 / 9 + q * (1 / 11 + q * (1 / 13 + q * (1 / 15 + q * (1 / 17))))
    atanh = s * (1 + q * (1 / 3 + q * (1 / 5 + q * (1 / 7 + q * tail))))
    return float(np.int32(exponent) * 0.6931471805599453 + 2 * atanh)


@inlined
def _expm1(x: float) -> float:
    """exp(x) - 1 to a relative 1e-14, likewise."""
    x = x if x < LARGEST_LOG else LARGEST_LOG
    x = x if x > -LARGEST_LOG else -LARGEST_LOG
    halvings = np.int32(np.rint(x * 1.4426950408889634))
    r = x - halvings * 0.6931471805599453
    tail = 1 + r * (1 / 9) * (1 + r * (1 / 10) * (1 + r * (1 / 11) * (1 + r * (1 / 12))))
    tail = 1 + r * (1 / 5) * (1 + r * (1 / 6) * (1 + r * (1 / 7) * (1 + r * (1 / 8) * tail)))
    rest = r * (1 + r * (1 / 2) * (1 + r * (1 / 3) * (1 + r * (1 / 4) * tail)))
    power = np.int64((np.int64(halvings) + 1023) << 52).view(np.float64)
    return float(rest if halvings == 0 else power * (1 + rest) - 1)
