"""Constants of the default learner that are still being measured."""


class K:
    root = 3.0
    beta = 0.05
    iters = 8
    rows = 512
    wide = 2.5
    narrow = 0.5
    finalists = 3
    evidence = 6.0
    prior = 0.02
    floor = 0.02
    keep = 0.0
    rho = 0.9
