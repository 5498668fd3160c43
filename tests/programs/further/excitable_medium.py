# %%
# A cellular automaton with a rule table looked up by state and neighbour count, and a census each generation.
# also: n, generations = 2, 3
# large: n, generations = 3000, 30
# launches: 4, n, generations = 2500, 20
import numpy as np

n, generations = 47, 30
# %%
RESTING, FIRING, TIRED = 0, 1, 2
rule = np.zeros((3, 9), dtype=np.uint8)
rule[RESTING, 2] = FIRING
rule[FIRING, :] = TIRED
a, b = np.indices((n, n))
state = ((a * a + 3 * a * b + b) % 11 == 0).astype(np.uint8)
offsets = [(dy, dx) for dy in (-1, 0, 1) for dx in (-1, 0, 1) if dy != 0 or dx != 0]
census = []
# %%
for generation in range(generations):
    firing = state == FIRING
    near = np.zeros(state.shape, dtype=np.int32)
    for dy, dx in offsets:
        near += np.roll(firing, (dy, dx), (0, 1))
    state = rule[state, near]
    census.append(int(np.sum(firing)))
print(census[-3:])
# %%
np.savez("out.npz", state=state, census=census)
