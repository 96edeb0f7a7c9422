"""A scikit-learn classifier that learns a network over the features and the class."""

import warnings
from typing import Any, Self

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import (
    check_array,
    check_consistent_length,
    check_is_fitted,
    column_or_1d,
    validate_data,
)

from smallbn.arrays import Floats
from smallbn.config import ConfigSource
from smallbn.data.table import column_names
from smallbn.data.values import to_text
from smallbn.data.variable import Variable
from smallbn.errors import InputError
from smallbn.knowledge.file import KnowledgeSource
from smallbn.learning import learn


class BayesianNetworkClassifier(ClassifierMixin, BaseEstimator):  # type: ignore[misc]
    """Takes raw columns: text, numbers and blanks need no encoder, scaler or imputer.

    In `knowledge`, the class is called `target`, or else by the name of `y`, or else `class`. An
    array's columns are called V1, V2 and so on. After `fit`, `model_` is the `smallbn.Model`.
    """

    def __init__(
        self,
        knowledge: KnowledgeSource = None,
        *,
        config: ConfigSource = None,
        target: str | None = None,
        random_state: int = 0,
    ) -> None:
        self.knowledge = knowledge
        self.config = config
        self.target = target
        self.random_state = random_state

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = tags.input_tags.string = tags.input_tags.categorical = True
        return tags

    def fit(self, X: Any, y: Any) -> Self:
        features = self._features(X, reset=True)
        name = self.target or getattr(y, "name", None) or "class"
        y = column_or_1d(y, warn=True)
        check_consistent_length(features, y)
        if pd.isna(y).any():
            raise InputError("y has blanks. Leave those rows out, or use smallbn.learn.")
        check_classification_targets(y)
        self.classes_, codes = np.unique(y, return_inverse=True)
        self.target_ = column_names([*features.columns, name])[-1]
        features[self.target_] = pd.Categorical.from_codes(codes, pd.Index(self.classes_))
        seed = self.random_state or 0
        self.model_ = learn(features, self.knowledge, config=self.config, seed=seed)
        return self

    def predict_proba(self, X: Any) -> Floats:
        """A value that training never saw is treated as a blank, with a warning."""
        check_is_fitted(self)
        features, model = self._features(X, reset=False), self.model_
        try:
            answers = model.predict_proba(features, self.target_)
        except InputError:
            for variable in model.variables:
                if variable.name in features:
                    features[variable.name] = _blank_unseen(features[variable.name], variable)
            answers = model.predict_proba(features, self.target_)
        target = model.variables[model.position(self.target_)]
        probabilities = answers.to_numpy()[:, [target.code(label) for label in self.classes_]]
        # The knowledge may declare classes that y does not have.
        return np.asarray(probabilities / probabilities.sum(axis=1, keepdims=True))

    def predict(self, X: Any) -> Any:
        best = self.predict_proba(X).argmax(axis=1)
        return self.classes_[best]

    def _features(self, X: Any, *, reset: bool) -> pd.DataFrame:
        if not isinstance(X, pd.DataFrame):
            X = check_array(X, dtype=None, ensure_all_finite=False, estimator=self)
        validate_data(self, X, reset=reset, skip_check_array=True)
        names = getattr(self, "feature_names_in_", [""] * self.n_features_in_)
        return pd.DataFrame(X).set_axis(column_names(names), axis=1)


def _blank_unseen(cells: "pd.Series[Any]", variable: Variable) -> "pd.Series[Any]":
    unseen = []
    for value in cells.unique():
        try:
            variable.code(value)
        except InputError:
            unseen.append(value)
    if unseen:
        listed = ", ".join(repr(to_text(value)) for value in unseen[:5])
        message = f"Training never saw {listed} in {variable.name!r}; treated as blank."
        warnings.warn(message, stacklevel=3)
    return cells.mask(cells.isin(unseen))
