# One quick search and no posterior.
preset: fast
search: annealing
seeds: 1
posterior: false
max_parents: 12
