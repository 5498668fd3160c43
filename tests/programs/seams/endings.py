# %%
# Loops that an array's values end, at any turn of a launch. What they leave must be that of their last turn.
# tolerance: 1e-12
# also: n, ends = 30, (1, 2, 3, 4, 5, 9)
# also: n, ends = 1030, (3, 16, 23)
import numpy as np

n, ends = 135, (1, 4, 5, 6, 11)
# %%
y, x = np.indices((n, n + 3))
start = (29 * y + 83 * x) % 241 / 241
kept, changes = [], []


def around(a):
    return a[2:, 1:-1] + a[:-2, 1:-1] + a[1:-1, 2:] + a[1:-1, :-2]


def tested_first(end):
    u, top, turns = start.copy(), 0.0, 0
    while top < end - 0.5 and turns < 40:
        old = u.copy()
        u[1:-1, 1:-1] = 0.25 * around(old)
        u[0, 1] = turns + 1
        top = u.max()
        changes.append(np.sum(np.abs(u - old)))
        turns += 1
    return u, old


def tested_last(end):
    u, new, trace = start.copy(), start.copy(), np.zeros_like(start)
    for turn in range(40):
        new[1:-1, 1:-1] = 0.25 * around(u)
        new[0, 0] = u[0, 0] + 1
        trace[0, turn % 20] += 1
        if new[0, 0] >= end:
            print("left at", turn)
            break
        u, new = new, u
    return u, new, trace


def with_feedback(end):
    u, t = start.copy(), 0.0
    while t < 0.24 * end:
        u[:, 0] = u[:, 1]
        rise = around(u) - 4 * u[1:-1, 1:-1]
        steep = np.abs(rise) + 1
        dt = 0.25 - 0.001 / steep.max()
        u[1:-1, 1:-1] += dt * rise
        t += dt
    return u, np.pad(rise, 1), np.pad(steep, 1)


# %%
for end in ends:
    kept += tested_first(end)
    kept += tested_last(end)
    kept += with_feedback(end)
# %%
np.savez("out.npz", kept=np.array(kept), changes=changes)
