"""The inner loops of the solver: choose a working set, and optimise it two rows at a time.

A row's coefficient lies between 0 and its `bound`, which is its label (+1 or -1) times its cost.
Its `residual` is its label minus the model's output without the intercept. A solution is optimal
when no row that can rise has a greater residual than a row that can fall.
"""

import numpy as np
from numpy import float32, int32, uintp

from epiframe.jit import kernel
from epiframe.learners.svm.rbf import FUSED, Doubles, Indices, Singles

# Compilers vectorise an integer maximum but not an argmax. Positive floats order like their
# bits, so a search takes the maximum of keys: a value whose last bits are replaced by its index.
LARGEST_WORKING_SET = 1 << 13
_INDEX_BITS = LARGEST_WORKING_SET - 1
# A set that is slow to settle is ill-conditioned, and settles sooner if each step goes past its
# optimum, as in successive over-relaxation. Any factor under 2 still improves the objective.
_OVERSHOOT = 1.6
_LANES = 16  # rows are padded to whole vectors; a remainder would run one value at a time


@kernel(forceinline=True)
def _bits(value: float) -> int32:
    return float32(value).view(int32)


@kernel(forceinline=True)
def _key(value: float, index: int) -> int32:
    return int32((_bits(value) & ~_INDEX_BITS) | index)


@kernel(forceinline=True)
def _larger(first: int32, second: int32) -> int32:
    return first if first > second else second


@kernel(forceinline=True)
def _largest(values: Doubles) -> float:
    largest = -np.inf
    for index in range(len(values)):
        largest = values[index] if values[index] > largest else largest
    return largest


@kernel()
def _choose_largest(values: Doubles, rows: Indices, count: int, chosen: Indices) -> None:
    """Mark the `count` rows with the largest values, by quickselect. Reorders its inputs."""
    low, high = 0, len(values) - 1
    while low < count <= high:
        pivot, left, right = values[count], low, high
        while left <= right:
            while values[left] > pivot:
                left += 1
            while values[right] < pivot:
                right -= 1
            if left <= right:
                values[left], values[right] = values[right], values[left]
                rows[left], rows[right] = rows[right], rows[left]
                left, right = left + 1, right - 1
        if right < count:
            low = left
        if count < left:
            high = right
    for position in range(min(count, len(rows))):
        chosen[rows[position]] = 1


@kernel()
def select_working_set(
    bounds: Doubles, coefficients: Doubles, residuals: Doubles, newcomers: int, most: int
) -> tuple[Indices, float, float]:
    """Rows worth optimising, and the two extreme residuals, whose gap measures the error.

    The set holds every free row (strictly inside its bounds), and the `newcomers` rows at a
    bound that press hardest to leave it. If that is over `most`, all rows compete alike.
    """
    size = len(bounds)
    chosen, pressures = np.empty(size, np.intp), np.empty((2, size))  # to rise, and to fall
    free = 0
    for row in range(size):
        bound, coefficient, residual = bounds[row], coefficients[row], residuals[row]
        rises = (coefficient < bound) | (coefficient < 0)
        falls = (coefficient > bound) | (coefficient > 0)
        pressures[0, row] = residual if rises else -np.inf
        pressures[1, row] = -residual if falls else -np.inf
        chosen[row] = rises & falls
        free += rises & falls
    highest, lowest = _largest(pressures[0]), -_largest(pressures[1])
    if free + newcomers > most:
        newcomers = most
        for row in range(size):
            chosen[row] = 0

    rows = np.empty(size, np.intp)
    for pressure, opposite in ((pressures[0], lowest), (pressures[1], -highest)):
        # A row further than the gap from violating anything is unlikely to move.
        count, least = 0, opposite - max(highest - lowest, 0.0)
        for row in range(size):
            value = pressure[row]
            pressure[uintp(count)], rows[uintp(count)] = value, row
            count += (value > least) & (chosen[row] == 0)
        _choose_largest(pressure[:count], rows[:count], newcomers // 2, chosen)

    count = 0
    for row in range(size):
        rows[uintp(count)] = row
        count += chosen[row]
    return rows[:count], highest, lowest


@kernel(fastmath=FUSED, forceinline=True)
def _best_partner(
    top: float, residuals: Singles, fall_bar: Singles, kernel_row: Singles
) -> tuple[int32, float32]:
    """The row whose fall gains most (Fan, Chen and Lin 2005), and the widest gap below `top`."""
    best, widest = int32(0), int32(0)
    for row in range(len(residuals)):
        gap = top - residuals[row] - fall_bar[row]
        entry = kernel_row[row] + float32(-1e-20)  # minus half the curvature; never zero
        best = _larger(best, _key(gap * -abs(gap) / entry, row))
        widest = _larger(widest, _bits(gap))
    return best & _INDEX_BITS, int32(widest).view(float32)


@kernel(fastmath=FUSED, forceinline=True)
def _move(
    step: float, risen: Singles, fallen: Singles, residuals: Singles, rise_bar: Singles, base: float
) -> int32:
    """Update the residuals. Return the key of the highest above `base` that can rise, or 0."""
    best = int32(0)
    for row in range(len(residuals)):
        residuals[row] -= step * (risen[row] - fallen[row])
        best = _larger(best, _key(residuals[row] - base - rise_bar[row], row))
    return best


@kernel(fastmath=FUSED)
def optimise_working_set(
    matrix: Singles,
    members: Indices,
    bounds: Doubles,
    coefficients: Doubles,
    exact_residuals: Doubles,
    lowest: float,
    target_gap: float,
    most_steps: int,
) -> int:
    """Improve the members' coefficients in place, and return the number of steps taken.

    `matrix` is the kernel of the members alone, or of all rows: then the entries that a step
    needs are packed together on first use. Residuals are followed in float32 from `lowest`, so
    their precision grows as the gap closes.
    """
    size = len(members)
    is_packed = len(matrix) == size
    width = size if is_packed else -(-size // _LANES) * _LANES
    packed = matrix if is_packed else np.empty((size, width), float32)
    slots, used = np.empty(size, np.intp), 0
    residuals = np.empty(width, float32)
    # A bar is infinite for a row that cannot move that way, which spares the loops a branch.
    rise_bar, fall_bar = np.empty(width, float32), np.empty(width, float32)

    def set_bars(member: int) -> None:
        row = members[member]
        rise_bar[member] = 0 if coefficients[row] < max(bounds[row], 0.0) else np.inf
        fall_bar[member] = 0 if coefficients[row] > min(bounds[row], 0.0) else np.inf

    def slot_of(member: int, used: int) -> tuple[int, int]:
        if slots[member] < 0:
            source, target = matrix[members[member]], packed[used]
            for column in range(size):
                target[column] = source[uintp(members[column])]
            for column in range(size, width):
                target[column] = 0
            slots[member] = used
            used += 1
        return slots[member], used

    best = int32(0)
    for member in range(size):
        slots[member] = member if is_packed else -1
        residuals[member] = exact_residuals[members[member]] - lowest
        set_bars(member)
        best = _larger(best, _key(residuals[member] - rise_bar[member], member))
    for padding in range(size, width):
        residuals[padding], rise_bar[padding], fall_bar[padding] = 0, np.inf, np.inf

    steps = 0
    while steps < most_steps and best > _INDEX_BITS and best & _INDEX_BITS < size:
        first = int(best & _INDEX_BITS)
        first_slot, used = slot_of(first, used)
        top = residuals[first]
        second, gap = _best_partner(top, residuals, fall_bar, packed[first_slot])
        if gap < target_gap or fall_bar[second] != 0:
            break
        second_slot, used = slot_of(second, used)

        rising, falling = members[first], members[second]
        ceiling, floor = max(bounds[rising], 0.0), min(bounds[falling], 0.0)
        headroom, legroom = ceiling - coefficients[rising], coefficients[falling] - floor
        curvature = max(-2.0 * packed[first_slot, second], 1e-20)
        overshoot = _OVERSHOOT if steps > size else 1.0
        step = min(overshoot * (top - residuals[second]) / curvature, min(headroom, legroom))
        # Rounding must not leave a row a hair inside its bound, where it would count as free.
        reach = step * (1 + 1e-12)
        coefficients[rising] = ceiling if reach >= headroom else coefficients[rising] + step
        coefficients[falling] = floor if reach >= legroom else coefficients[falling] - step
        set_bars(first)
        set_bars(second)
        best = _move(
            float32(step), packed[first_slot], packed[second_slot], residuals, rise_bar, top - gap
        )
        steps += 1
    return steps


@kernel(fastmath=FUSED)
def subtract_rows(
    matrix: Singles, rows: Indices, weights: Doubles, residuals: Doubles, start: int, stop: int
) -> None:
    """`residuals -= weights @ matrix[rows]` for a span of columns, summed in float64."""
    target, last = residuals[start:stop], len(rows) - 1
    for at in range(0, len(rows), 4):  # four rows a pass keep the memory bus busy
        a = matrix[rows[at]][start:stop]
        b = matrix[rows[min(at + 1, last)]][start:stop]
        c = matrix[rows[min(at + 2, last)]][start:stop]
        d = matrix[rows[min(at + 3, last)]][start:stop]
        weight_a = weights[at]
        weight_b = weights[at + 1] if at + 1 <= last else 0.0
        weight_c = weights[at + 2] if at + 2 <= last else 0.0
        weight_d = weights[at + 3] if at + 3 <= last else 0.0
        for i in range(len(target)):
            target[i] -= weight_a * a[i] + weight_b * b[i] + weight_c * c[i] + weight_d * d[i]
