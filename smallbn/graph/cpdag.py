"""Equivalence classes of graphs.

Graphs with the same adjacencies and the same v-structures state the same independences. Their
class is drawn as a CPDAG: an arc is compelled if every member has it, and is otherwise undirected.
Arcs are labelled as in Chickering (1995).
"""

import numpy as np

from smallbn.arrays import Flags, Ints
from smallbn.compiled import kernel, subroutine, wide
from smallbn.graph.dag import Dag
from smallbn.graph.padded import count_arcs, find_parent, pad_parents, sort_topologically


def cpdag(dag: Dag) -> Flags:
    """Rows are sources and columns are targets; an undirected edge is true both ways."""
    graphs = pad_parents(dag.parents, max(map(len, dag.parents), default=0))[None]
    reversible = count_arcs(graphs, (graphs >= 0) & ~compelled_arcs(graphs))
    return np.asarray(dag.matrix() | (reversible.T > 0))


def compelled_arcs(graphs: Ints) -> Flags:
    """Which slots of padded graphs hold a compelled arc. Axes: graph, variable, slot."""
    compelled = np.empty(graphs.shape, np.bool_)
    _label_each(graphs, compelled, np.empty((4, graphs.shape[1]), np.int64))
    return compelled


@kernel
def _label_each(graphs: Ints, compelled: Flags, work: Ints) -> None:
    for graph in range(len(graphs)):
        label_arcs(graphs[graph], compelled[graph], work)


@subroutine
def label_arcs(parents: Ints, compelled: Flags, work: Ints) -> bool:
    """Fill `compelled` for one padded graph; false if it has a cycle. `work` is (4, n)."""
    order, position = work[2], work[3]
    if not sort_topologically(parents, order, work):
        return False
    width = parents.shape[1]
    for place in range(len(order)):
        child = order[place]
        position[child] = place
        last = wide(-1)
        for slot in range(width):
            compelled[child, slot] = False
            parent = wide(parents[child, slot])
            if parent >= 0 and (last < 0 or position[parent] > position[last]):
                last = parent
        all_compelled = False
        for slot in range(width if last >= 0 else 0):
            if compelled[last, slot]:
                shared = find_parent(parents[child], wide(parents[last, slot]))
                if shared < 0:
                    all_compelled = True
                else:
                    compelled[child, shared] = True
            other = wide(parents[child, slot])
            if other >= 0 and other != last and find_parent(parents[last], other) < 0:
                all_compelled = True
        for slot in range(width if all_compelled else 0):
            compelled[child, slot] = parents[child, slot] >= 0
    return True
