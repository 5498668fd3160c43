# %%
# Sums, counts and probes of each turn, of whole grids and parts, which are noted and never fed back.
# tolerance: 1e-5
# also: rows, columns, steps = 37, 45, 8
# also: rows, columns, steps = 530, 517, 5
# also: rows, columns, steps = 1100, 1000, 11
import numpy as np

rows, columns, steps = 139, 150, 11
# %%
y, x = np.indices((rows, columns))
u = (29 * y + 83 * x) % 241 / 241
single, alive = u.astype(np.float32), (u > 0.6).astype(np.uint8)
mass, counts, probes, seen, most = np.zeros((steps, 3)), [], [], 0, 0.0
# %%
for step in range(steps):
    u[1:-1, 1:-1] = 0.25 * (u[2:, 1:-1] + u[:-2, 1:-1] + u[1:-1, 2:] + u[1:-1, :-2])
    mass[step, 0] = u.sum()
    mass[step, 1] = np.linalg.norm(u[2:-1, 3:] - 0.5)
    single[:] = 0.5 * (np.roll(single, 1, 0) + np.roll(single, -1, 1))
    mass[step, 2] = single.mean()
    alive ^= np.roll(alive, 1, 1)
    counts.append(int(alive.sum()))
    seen += np.sum(u[1:] > 0.5)
    probes.append(u[5, 7] * step)
    if u[9, 9] > most:
        most = u[9, 9]
print(counts, seen)
# %%
np.savez("out.npz", u=u, single=single, alive=alive, mass=mass, probes=probes, most=most)
