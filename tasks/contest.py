"""Whether a new model should replace the champion.

They meet only on the rows that are new since the champion. The champion has never seen those, and
the challenger predicts each from the folds that leave it out, on the champion's states and bins.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field

import numpy as np
import pandas as pd

from smallbn.arrays import MISSING, Floats
from smallbn.data.table import encode_rows
from smallbn.data.variable import Variable
from smallbn.errors import InputError
from smallbn.evaluation.folds import HeldOut
from smallbn.model import Model
from smallbn.tasks.rows import Turnover

_IMPOSSIBLE = float(np.log(np.finfo(float).tiny))
"""Stands for the log of zero, which maximum likelihood or a constraint can give a row."""


@dataclass(frozen=True)
class Verdict:
    promote: bool
    reason: str
    metrics: dict[str, float] = field(default_factory=dict)
    """Empty where no comparison was made."""


def no_contest(reason: str) -> Verdict:
    return Verdict(False, f"No fair comparison exists: {reason}.")


def contest(
    champion: Model,
    turnover: Turnover | str,
    challenger: Model,
    cells: pd.DataFrame,
    target: str | None,
    out_of_fold: Callable[[Sequence[Variable]], HeldOut],
) -> Verdict:
    """`out_of_fold` relearns the challenger on given variables."""
    if difference := _difference(champion, challenger):
        return no_contest(difference)
    if isinstance(turnover, str):
        return no_contest(turnover)
    new = turnover.new
    try:
        codes = encode_rows(cells, champion.variables)
        if target:
            actual = codes[:, champion.position(target)]
            new = new & (actual != MISSING)
        if new.sum() < 2:
            return no_contest("fewer than two usable rows are new since the champion")
        held_out = out_of_fold(champion.variables)
    except InputError:  # Its text may quote a cell.
        return no_contest("the new table or knowledge does not fit the champion's states and bins")

    if target and held_out.probabilities is not None:
        predicted = champion.predict_codes(codes[new], champion.position(target))
        chosen = np.arange(new.sum()), actual[new]
        return judge(_log(predicted[chosen]), _log(held_out.probabilities[new][chosen]))
    return judge(champion.log_likelihood_codes(codes[new]), held_out.log_likelihood[new])


def judge(champion: Floats, challenger: Floats) -> Verdict:
    """From each one's log-probability of the same rows."""
    old, new = (-np.where(np.isfinite(x), x, _IMPOSSIBLE) for x in (champion, challenger))
    excess = float(np.mean(new - old))
    error = float(np.std(new - old, ddof=1) / np.sqrt(len(new)))
    reason = (
        f"On {len(new)} new rows the challenger's log-loss is {new.mean():.3f} and the champion's "
        f"is {old.mean():.3f}; the paired standard error is {error:.3f}."
    )
    metrics = {
        "contest/rows": float(len(new)),
        "contest/champion_log_loss": float(old.mean()),
        "contest/challenger_log_loss": float(new.mean()),
        "contest/standard_error": error,
    }
    return Verdict(excess <= error, reason, metrics)


def _log(probabilities: Floats) -> Floats:
    with np.errstate(divide="ignore"):
        return np.log(probabilities)


def _difference(champion: Model, challenger: Model) -> str | None:
    """Cut points may differ, since the folds borrow the champion's. Nothing else may."""
    old = {variable.name: variable for variable in champion.variables}
    if odd := sorted(old.keys() ^ set(challenger.names)):
        return f"only one of the two models has the variable {odd[0]!r}"
    for variable in challenger.variables:
        earlier = old[variable.name]
        if not (variable.cuts and earlier.cuts) and not set(variable.states) <= set(earlier.states):
            return f"{variable.name!r} has states that the champion does not know"
    return None
