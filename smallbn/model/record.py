"""How a model was learned."""

from dataclasses import dataclass, field

from smallbn.arrays import Floats
from smallbn.config import Config, read_config
from smallbn.parameters.feedback import Feedback

Arcs = tuple[tuple[str, str], ...]


@dataclass(frozen=True, eq=False)
class Record:
    rows: int = 0
    seed: int = 0
    config: Config = field(default_factory=read_config)
    required: Arcs = ()
    """The arcs that the expert required, with those that constraints imply."""
    graph_given: bool = False
    """Whether the required arcs were the only graph allowed, as in `fit`."""
    implied: Arcs = ()
    undecided: Arcs = ()
    """Arcs of the best network whose direction the data cannot decide."""
    curves: tuple[Floats, ...] = ()
    """Each seed's best score, by step."""
    disagreement: float | None = None
    """The largest between-seed standard error of an adjacency's probability."""
    converged: bool = True
    rounds: int = 1
    feedback: tuple[Feedback, ...] = ()
    metrics: dict[str, float] = field(default_factory=dict)
    """Named without the user's words, so that MLflow accepts them."""
