# %%
# Sequential sweeps whose rows run as wavefronts: every direction of dependence, and scalars that need their order.
# also: n, m = 4, 5
# also: n, m = 12, 301
import numpy as np

n, m = 21, 47
# %%
y, x = np.indices((n, m))
start = (29 * y + 83 * x) % 241 / 241
nine, far, torus, back, mirrored, fed, watched = (start.copy() for _ in range(7))
cube = np.stack([start, start[::-1], 1 - start])
fixed = (y + 2 * x) % 7 == 0
sums = []
worst, where, last, left = 0.0, 0, 0.0, 0.0
# %%
for t in range(3):
    for i in range(1, n - 1):
        for j in range(1, m - 1):
            nine[i, j] = 0.2 * (nine[i - 1, j + 1] + nine[i + 1, j - 1] + nine[i, j - 1] + nine[i - 1, j - 1] + t)
    for i in range(2, n):
        for j in range(1, m - 3):
            far[i, j] = 0.5 * far[i - 2, j + 3] + 0.25 * far[i, j - 1]
            far[i - 1, j + 2] *= 0.75
    for i in range(n):
        up, down = (i - 1) % n, (i + 1) % n
        for j in range(m):
            torus[i, j] = 0.25 * (torus[up, j] + torus[down, j] + torus[i, j - 1] + torus[i, (j + 1) % m])
    for i in range(n - 2, -1, -1):
        for j in range(m - 2, 0, -2):
            back[i, j] = 0.3 * (back[i + 1, j - 1] + back[i + 1, j] + back[i, min(j + 2, m - 1)])
    for i in range(1, n):
        for j in range(1, m):
            mirrored[i, j] = 0.5 * (mirrored[i - 1, m - 1 - j] + mirrored[i, j - 1])
    for i in range(1, n):
        for j in range(m):
            left = 0.5 * (left + fed[i - 1, j])
            fed[i, j] = left
    for k in range(1, 3):
        for i in range(1, n):
            for j in range(1, m - 1):
                cube[k, i, j] = 0.3 * (cube[k - 1, i, j] + cube[k, i - 1, j + 1] + cube[k, i, j - 1])
for t in range(3):
    total = 0.0
    for i in range(1, n - 1):
        for j in range(1, m - 1):
            if fixed[i, j]:
                continue
            change = 0.5 * (watched[i - 1, j] + watched[i, j - 1]) - watched[i, j]
            watched[i, j] += 1.3 * change
            total += change * change
            if abs(change) > worst:
                worst, where = abs(change), i * m + j
            if change > 0.2:
                last = watched[i - 1, j]
    sums.append(total)
    print(t, i, j, where, np.abs(watched).max())
# %%
swept = np.stack([nine, far, torus, back, mirrored, fed, watched])
np.savez("out.npz", swept=swept, cube=cube, sums=np.array(sums), scalars=np.array([worst, last, left, change]))
