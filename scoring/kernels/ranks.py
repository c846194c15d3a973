"""The Wilcoxon rank-sum test of many groups against one set of controls.

Only the controls are sorted. U is a sum over a group's values of the controls below each plus
half of those equal, and the tie term grows by 3t(t + 1) whenever a value joins t equal ones.
Zeros are never stored: they are one tie, handled in closed form.

A gene's sorted keys are followed by WINDOW sentinels. Its bucket table maps the leading bits of a
key to a position just short of it, and one vector comparison of WINDOW keys does the rest.
"""

import math
from typing import Any

import numba
import numpy as np
from llvmlite import ir

from scoring.arrays import Array, Floats, Ints
from scoring.kernels.jit import address, inlined, instruction, kernel, prefetch

WINDOW = 16
KEYS_PER_BUCKET = 2
SENTINEL = np.iinfo(np.int32).max  # the bits of a NaN, so above every key
_FEWEST_HASH_BITS = 13
_MOST_SCANNED = 16 * WINDOW


@inlined
def _ordered(bits: np.int32) -> np.int32:
    """Turn the bits of a float32 into an integer that sorts as the float does."""
    return np.int32(bits ^ ((bits >> 31) & 0x7FFFFFFF))


@instruction
def _count_window(_typing: Any, keys: Any, position: Any, key: Any) -> Any:
    """How many of the WINDOW keys from `position` are below `key`, and how many equal it."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        lanes = ir.VectorType(ir.IntType(32), WINDOW)
        pointer = address(context, builder, signature.args[0], args[0], args[1])
        window = builder.load(builder.bitcast(pointer, lanes.as_pointer()), align=4)
        one = builder.insert_element(lanes(ir.Undefined), args[2], ir.IntType(32)(0))
        wanted = builder.shuffle_vector(one, lanes(ir.Undefined), lanes([0] * WINDOW))
        counts = []
        for relation in ("<", "=="):
            hits = builder.icmp_signed(relation, window, wanted)
            mask = builder.zext(builder.bitcast(hits, ir.IntType(WINDOW)), ir.IntType(64))
            counts.append(builder.ctpop(mask))
        return context.make_tuple(builder, signature.return_type, counts)

    return numba.types.UniTuple(numba.int64, 2)(keys, numba.int64, numba.int32), emit


@inlined
def _first_not_below(keys: Array, low: Any, high: Any, key: int) -> Any:
    while low < high:
        middle = (low + high) >> 1
        if keys[np.uint64(middle)] < key:
            low = middle + 1
        else:
            high = middle
    return low


@inlined
def _count_all(keys: Array, start: Any, end: Any, key: int) -> tuple[int, int]:
    """As `_count_window`, for a crowded bucket."""
    if end - start > _MOST_SCANNED:
        low = _first_not_below(keys, start, end, key)
        return low - start, _first_not_below(keys, low, end, key + 1) - low
    below, equal = 0, 0
    for position in range(start, end, WINDOW):
        more, same = _count_window(keys, position, key)
        below, equal = below + more, equal + same
    return below, equal


@kernel
def gather_controls(
    bits: Array, bases: Ints, bounds: Array, columns: Ints, keys: Array, key_starts: Ints
) -> None:
    """Bring each gene's keys together from all blocks, ahead of its sentinels."""
    for gene in range(len(columns)):
        at, column = key_starts[gene], columns[gene]
        for block in range(len(bases)):
            part = bits[bases[block] :][bounds[block, column] : bounds[block, column + 1]]
            out = keys[at:]
            for j in range(len(part)):
                out[j] = _ordered(part[j])
            at += len(part)
        keys[at : key_starts[gene + 1]] = SENTINEL


@kernel
def index_controls(
    keys: Array, key_starts: Ints, buckets: Array, bucket_starts: Ints, shifts: Ints, ties: Floats
) -> None:
    """From each gene's sorted keys, fill in its bucket table, its bucket width and its tie term."""
    for gene in range(len(shifts)):
        own = keys[key_starts[gene] : key_starts[gene + 1] - WINDOW]
        table = buckets[bucket_starts[gene] : bucket_starts[gene + 1]]
        lowest = np.int64(keys[key_starts[gene]])
        span, shift = own[-1] - lowest if len(own) else 0, 0
        while span >> shift >= len(table) - 1:
            shift += 1
        table[:] = 0
        tied, run = 0.0, 0
        for j in range(len(own)):
            table[np.uint64(((own[j] - lowest) >> shift) + 1)] = j + 1
            run = (run + 1) * (own[j] == own[j - 1]) * (j > 0)
            tied += 3 * run * (run + 1)
        reached = np.uint32(0)
        for bucket in range(len(table)):
            reached = table[bucket] = max(reached, table[bucket])
        shifts[gene], ties[gene] = shift, tied


@kernel
def rank_sums(
    keys: Array,
    key_starts: Ints,
    buckets: Array,
    bucket_starts: Ints,
    shifts: Ints,
    control_ties: Floats,
    n_controls: int,
    bits: Array,
    bases: Ints,
    bounds: Array,
    columns: Ints,
    first_blocks: Ints,
    sizes: Ints,
    multiplier: int,
    u: Floats,
    ties: Floats,
) -> None:
    """Fill in U and the pooled tie term Σ(t³ - t), as genes by groups.

    Group i has `sizes[i]` cells, in blocks `first_blocks[i]` to `first_blocks[i + 1]`. A block's
    values of a gene are `bits[bases[block]:][bounds[block, column]:bounds[block, column + 1]]`.
    `multiplier` is any odd number: it chooses the hash function, and no result depends on it.
    """
    longest = 0
    for size in sizes:
        longest = max(longest, size)
    hash_bits = _FEWEST_HASH_BITS
    while 1 << hash_bits < 4 * longest:
        hash_bits += 1
    # A chained hash table of the group's values so far. It is never cleared: a slot counts only
    # if it points to an earlier value of this group that hashes to it.
    latest = np.zeros(1 << hash_bits, np.uint32)
    own, slots = np.empty(longest, np.int32), np.empty(longest, np.uint32)
    homes = np.empty(longest, np.uint32)
    # `equals` counts the values that each one joins: the controls', and the group's before it.
    previous, equals = np.empty(longest, np.uint32), np.empty(longest, np.int32)
    stamp = 1

    for gene in range(len(columns)):
        controls = keys[key_starts[gene] : key_starts[gene + 1]]
        table = buckets[bucket_starts[gene] : bucket_starts[gene + 1]]
        stored, column = len(controls) - WINDOW, columns[gene]
        lowest, shift, last = controls[0], np.uint32(shifts[gene]), np.uint32(len(table) - 2)
        control_zeros = n_controls - stored
        control_negatives = _first_not_below(controls, 0, stored, 0)
        key_lines = len(controls) // (16 * len(sizes)) + 1
        table_lines = len(table) // (16 * len(sizes)) + 1

        for group in range(len(sizes)):
            # The next gene's index follows this one's in memory: fetch a share of it per group.
            for line in range(group * key_lines, (group + 1) * key_lines):
                prefetch(controls, len(controls) + 16 * line)
            for line in range(group * table_lines, (group + 1) * table_lines):
                prefetch(table, len(table) + 16 * line)

            n, negatives = 0, 0
            for block in range(first_blocks[group], first_blocks[group + 1]):
                part = bits[bases[block] :][bounds[block, column] : bounds[block, column + 1]]
                for line in range(0, len(part), 16):
                    prefetch(part, len(part) + line)
                out = own[n:]
                for j in range(len(part)):
                    out[j] = _ordered(part[j])
                n += len(part)
            for j in range(n):
                negatives += own[j] < 0
                homes[j] = min(np.uint32(np.uint32(max(own[j], lowest) - lowest) >> shift), last)
                slots[j] = np.uint32(own[j] * multiplier) >> np.uint32(32 - hash_bits)
            if stamp + n >= 1 << 32:
                latest[:], stamp = 0, 1

            # Separate loops, so that a mispredicted branch in one discards no work of the other.
            twice_u, joined = 0, 0
            for j in range(n):
                key, start = own[j], np.int64(table[homes[j]])
                below, equal = _count_window(controls, start, key)
                if below + equal == WINDOW:
                    below, equal = _count_all(controls, start, np.int64(table[homes[j] + 1]), key)
                twice_u += 2 * (start + below) + equal
                equals[j] = equal
            for j in range(n):
                earlier = previous[j] = latest[slots[j]]
                latest[slots[j]] = stamp + j
                while earlier >= stamp:
                    other = np.uint64(earlier - stamp)
                    if own[other] == own[j]:
                        equals[j] = equals[other] + 1
                        break
                    earlier = previous[other]
            for j in range(n):
                joined += np.int64(equals[j]) * (equals[j] + 1)
            stamp += n

            zeros = sizes[group] - n
            twice_u += 2 * control_zeros * (n - negatives)
            twice_u += zeros * (2 * control_negatives + control_zeros)
            all_zeros = float(zeros + control_zeros)
            u[gene, group] = twice_u / 2
            ties[gene, group] = control_ties[gene] + 3.0 * joined + all_zeros**3 - all_zeros


@kernel
def p_values(u: Floats, ties: Floats, n: int, n_controls: int, out: Floats) -> None:
    """The two-sided normal approximation, corrected for ties and continuity; 1 if all tie."""
    pooled, pairs = float(n + n_controls), float(n) * n_controls
    for gene in range(len(u)):
        variance = pairs / 12 * (pooled + 1 - ties[gene] / (pooled * (pooled - 1)))
        distance = abs(u[gene] - pairs / 2) - 0.5
        varies = variance > 0 and distance > 0
        out[gene] = math.erfc(distance / math.sqrt(2 * variance)) if varies else 1.0
