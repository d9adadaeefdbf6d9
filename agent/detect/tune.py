class K:
    m0, m1, m2 = 2.0, 2.2, 2.4
    b0, b1, b2 = 2.5, 2.1, 2.6
    a0, a1, a2 = 1e6, 1.9, 3.0
    j0, j1, j2 = 1e6, 2.0, 1.9
    k, kp, sp, young, g, rest, res, cap, low = 16.0, 1.2, 2.0, 1.4, 0.17, 0.1, 1.2, 2.5, 0.6
    clear, calm, age, calmmax, drop, lull, again = 0.67, 3.0, 0.04, 24.0, 0.15, 1.5, 64.0
    pat, patp, still, bump, brief, unstable = 64.0, 2.0, 0.5, 0.06, 0.25, 2.0
    bl, gamma, beyond, own = 32, 0.5, 0.2, 1.0
    inputs, window, reach, rules, forgetting, drift = 8, 2048, 3.0, 32, 0.9999, float("inf")
    stuck, stuckmin, pattern, patrest = 2.0, 15.0, 10.0, 3.0
    clock = 1
    skill, floor, left, clip, skillpen = 0.15, 0.6, 0.0, 0, 0.0
    jump, recent, youth, shrink, hold, rail, flat, patnum = 1.5, 2, 512, 1.3, 0.7, 25.0, 1.0, 3.0
