class K:
    m0, m1, m2 = 2.0, 2.2, 2.4
    b0, b1, b2 = 2.5, 2.8, 3.2
    a0, a1, a2 = 1e6, 2.0, 3.0
    j0, j1, j2 = 1e6, 2.0, 1.9
    k, kp, sp, young, g, rest, res = 3.0, 1.3, 2.0, 1.4, 0.17, 0.1, 1.2
    cap, lb, js, lj, jump, floor, floorp = 2.4, 1.4, 1.25, 1.6, 1.5, 0.6, 1.0
    clear, calm, age, calmmax, drop, lull, again = 0.67, 2.5, 0.03, 24.0, 0.15, 1.5, 24.0
    pat, patp, still, unstable, own, old, least, left, leftmax = 200.0, 2.0, 1.0, 1.5, 2.0, 0.3, 64, 0.1, 4.0
    bump, brief, briefrows = 0.08, 0.25, 24.0
    bl, gamma, beyond, skill, weight, ratchet, youth, shrink = 32, 0.5, 0.2, 0.0, 2.0, 20.0, 512, 1.3
    score, far, fit, eps = 1.0, 2.0, 0.25, 0.04
    white, extend = 1.15, 150
    cn, jn = 2.0, 4.0
    elig, tight, hold = 0.15, 0.6, 0.7
    inputs, window, reach, rules, forgetting, drift = 8, 2048, 3.0, 32, 0.9999, float("inf")
    growth, block, sig, clock = 0.125, 256, 3.0, 1
    stuck, stuckmin, rail, pattern, patrest, patnum = 2.0, 15.0, 25.0, 10.0, 3.0, 3.0
