# %%
# Sod's shock tube: MUSCL with a minmod limiter, a Rusanov flux, and a time step from the fastest wave.
# also: cells, t_end = 9, 0.2
# large: cells, t_end = 400000, 1e-4
# launches: 3, cells, t_end = 400000, 3e-6
import numpy as np

cells, t_end = 151, 0.1
# %%
gamma, cfl = 1.4, 0.45
dx = 1.0 / cells
x = (np.arange(cells + 4) - 1.5) * dx
U = np.zeros((3, cells + 4))
U[0] = np.where(x < 0.5, 1.0, 0.125)
U[2] = np.where(x < 0.5, 1.0, 0.1) / (gamma - 1)


def minmod(a, b):
    return 0.5 * (np.sign(a) + np.sign(b)) * np.minimum(np.abs(a), np.abs(b))


def primitives(U):
    rho = U[0]
    vel = U[1] / rho
    return rho, vel, (gamma - 1) * (U[2] - 0.5 * rho * vel**2)


def flux(U):
    rho, vel, p = primitives(U)
    return np.array([rho * vel, rho * vel**2 + p, vel * (U[2] + p)]), np.abs(vel) + np.sqrt(gamma * p / rho)


# %%
t, taken = 0.0, 0
while t < t_end:
    U[:, :2] = U[:, 2:3]
    U[:, -2:] = U[:, -3:-2]
    jump = np.diff(U, axis=1)
    slope = minmod(jump[:, :-1], jump[:, 1:])
    left = (U[:, 1:-1] + 0.5 * slope)[:, :-1]
    right = (U[:, 1:-1] - 0.5 * slope)[:, 1:]
    FL, sL = flux(left)
    FR, sR = flux(right)
    s = np.maximum(sL, sR)
    dt = min(cfl * dx / s.max(), t_end - t)
    F = 0.5 * (FL + FR) - 0.5 * s * (right - left)
    U[:, 2:-2] -= dt / dx * (F[:, 1:] - F[:, :-1])
    t += dt
    taken += 1
print(f"reached t = {t:.4f} in {taken} steps")
# %%
np.savez("out.npz", U=U, t=t)
