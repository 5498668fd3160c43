# %%
# Element loops that become array statements although they ask for colours or pass scalars on, and some that must not.
# also: n, m = 3, 4
# also: n, m = 40, 33
import numpy as np

n, m = 19, 24
# %%
start = (np.arange(n * m) * 83 % 241 / 241 - 0.4).reshape(n, m)
holes = start.astype(np.float32)
holes[1, 1] = holes[-1, -1] = np.nan
whole = (start * 1000).astype(np.int32)
fixed = whole % 5 == 0
found = []


def jacobi(u, new):
    worst, least, count, changed = 0.0, 9.0, 0, False
    for i in range(1, n - 1):
        for j in range(1, m - 1):
            if not fixed[i, j]:
                new[i, j] = 0.25 * (u[i - 1, j] + u[i + 1, j] + u[i, j - 1] + u[i, j + 1])
                if abs(new[i, j] - u[i, j]) > worst:
                    worst = abs(new[i, j] - u[i, j])
                least = min(least, new[i, j])
                if new[i, j] > 0.2:
                    count, changed = count + j, True
    return [worst, least, count, changed]


def scan(a, top):
    beaten, total, rows = False, 0, np.zeros(n, a.dtype)
    for i in range(n):
        low = a[i, 0]
        for j in range(m):
            if a[i, j] > top:
                top, beaten = a[i, j], True
            low = min(low, a[i, j])
            total -= whole[i, j]
        rows[i] = low
    return [top, beaten, total, rows[1], rows[-1]]


def in_order(a):
    top, records, where, rising = -9.0, 0, 0, 0.0
    for i in range(n):
        for j in range(m):
            if a[i, j] > top:
                top, records, where = a[i, j], records + 1, j
    for i in range(n):
        for j in range(m):
            rising = max(a[i, j], rising)
    return [top, records, where, rising]


def twice():
    total = 0
    for i in range(n):
        row = 0
        for j in range(m):
            row += whole[i, j]
        for j in range(m):
            total += row
    return [total]


def colours(tested, stepped, diagonal, handed, cube):
    for colour in range(2):
        for i in range(1, n - 1):
            for j in range(1, m - 1):
                if (i + j) % 2 == colour:
                    tested[i, j] = 0.3 * (tested[i - 1, j] + tested[i + 1, j] + tested[i, j - 1] + tested[i, j + 1])
        for i in range(n - 2, 0, -1):
            for j in range(1 + (i + colour) % 2, m - 1, 2):
                stepped[i, j] += 0.2 * (stepped[i - 1, j] + stepped[i, j + 1] - stepped[i + 1, j])
        for i in range(1, n - 1):
            for j in range(1 + (i + colour) % 2, m - 1, 2):
                diagonal[i, j] = 0.5 * (diagonal[i - 1, j + 1] + diagonal[i, j - 1])
        for i in range(1, n - 1):
            for j in range(1, m - 1):
                for k in range(1, 4):
                    if (i + j + k) & 1 != colour:
                        cube[i, j, k] = 0.3 * (cube[i - 1, j, k] + cube[i, j + 1, k] + cube[i, j, k - 1])
    kept = 0.0
    for i in range(n - n % 2):
        if i % 2 == 0:
            kept = handed[i, 0]
        else:
            handed[i, 1] = kept


u, new, single = start.copy(), start.copy(), holes.copy()
swept = [start.copy() for _ in range(4)] + [start[:, :, None] * np.arange(1, 5)]
# %%
for t in range(5):
    found += jacobi(u, new)
    u, new = new, u
for t in range(4):
    colours(*swept)
found += jacobi(holes, single)
for a, top in [(start, 0.0), (start, 9.0), (holes, 0.0), (holes, np.nan), (whole, -5)]:
    found += scan(a, top) + in_order(a)
found += twice()
# %%
np.savez("out.npz", u=u, single=single, found=np.array(found), swept=np.stack(swept[:4]), cube=swept[4])
