# %%
# Laplace's equation by Jacobi's method, with a copy and the largest change in each turn.
# also: n, most = 3, 2
# also: n, most = 131, 9
# large: n, most = 3000, 40
# launches: under 1, n, most = 1500, 20
import numpy as np

n, most = 47, 60
# %%
p = np.zeros((n, n + 2))
p[:, -1] = np.linspace(0, 1, n)
change, turns = 1.0, 0
# %%
while change > 4e-3 and turns < most:
    before = p.copy()
    p[1:-1, 1:-1] = 0.25 * (before[1:-1, 2:] + before[1:-1, :-2] + before[2:, 1:-1] + before[:-2, 1:-1])
    p[0, :] = p[1, :]
    p[-1, :] = p[-2, :]
    change = np.abs(p - before).max()
    turns += 1
# %%
np.savez("out.npz", p=p, before=before, change=change, turns=turns)
