"""The searches, by name."""

from functools import partial

from smallbn.structure.annealing import annealing
from smallbn.structure.climbing import hill_climbing, tabu
from smallbn.structure.exact import exact
from smallbn.structure.matrices import matrix_swarm, structure_mcmc
from smallbn.structure.order_swarm import icso_orders
from smallbn.structure.task import Search
from smallbn.swarm.methods import METHODS

SEARCHES: dict[str, Search] = {
    "icso": icso_orders,
    "annealing": annealing,
    "hill_climbing": hill_climbing,
    "tabu": tabu,
    "exact": exact,
    "mcmc": structure_mcmc,
    **{f"{name}_matrix": partial(matrix_swarm, method) for name, method in METHODS.items()},
}
SEARCHES_OVER_ORDERS = {"icso"}
"""These need `Task.menu`."""
