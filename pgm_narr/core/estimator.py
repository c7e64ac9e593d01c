"""scikit-learn's estimator conventions, without its import time, and the hooks of the model file."""

import copy
import inspect
from itertools import chain
from typing import Any, ClassVar, Self

import numpy as np

from pgm_narr.core.errors import NotFitted, unknown


class Saveable:
    """An object that a model file holds as data: `class KNN(Expert, saved_as="KNN")`.

    The name is part of the file format. A class outside the engine starts it with its package: "propp.Tagger".
    Subclasses without a name of their own are the user's code, and are saved as slots.
    """

    classes: ClassVar[dict[str, type["Saveable"]]] = {}
    saved_as: ClassVar[str | None] = None

    def __init_subclass__(cls, saved_as: str | None = None) -> None:
        cls.saved_as = saved_as
        if saved_as:
            Saveable.classes[saved_as] = cls

    def to_state(self) -> dict[str, Any]:
        """Numbers, strings, lists, tuples, dicts, arrays and other saveables; anything else becomes a slot."""
        return {name: getattr(self, name) for name in parameters_of(type(self))}

    @classmethod
    def from_state(cls, state: dict[str, Any]) -> Self:
        return cls(**state)


def parameters_of(cls: type) -> dict[str, Any]:
    """The constructor's named parameters, with their defaults."""
    found = inspect.signature(cls).parameters.values()
    return {each.name: each.default for each in found if each.kind not in (each.VAR_POSITIONAL, each.VAR_KEYWORD)}


def _is_fitted_name(name: str) -> bool:
    return name.endswith("_") and not name.startswith("_")


class Estimator(Saveable):
    """The constructor only stores its parameters; `fit` sets attributes that end in `_`. Both are saved."""

    def nested(self) -> dict[str, Any]:
        """The parts whose parameters are reached as `part__parameter`."""
        return {name: part for name, part in self.get_params(deep=False).items() if _is_estimator(part)}

    def get_params(self, deep: bool = True) -> dict[str, Any]:
        params = {name: getattr(self, name) for name in parameters_of(type(self))}
        if deep:
            for prefix, part in self.nested().items():
                params |= {f"{prefix}__{name}": value for name, value in part.get_params().items()}
        return params

    def set_params(self, **params: Any) -> Self:
        for key in sorted(params, key=lambda key: "__" in key):  # a new part first, then its parameters
            name, _, inner = key.partition("__")
            if inner and name in self.nested():
                self._set_nested(name, inner, params[key])
            elif key in parameters_of(type(self)):
                setattr(self, key, params[key])
            else:
                raise unknown("parameter", key, self.get_params(), type(self).__name__)
        return self

    def _set_nested(self, name: str, parameter: str, value: Any) -> None:
        part = self.nested()[name]
        if (changed := with_parameter(part, parameter, value)) is part:
            return
        for key, held in self.get_params(deep=False).items():
            if held is part:
                setattr(self, key, changed)
            elif isinstance(held, list | tuple) and any(each is part for each in held):
                setattr(self, key, [changed if each is part else each for each in held])

    def __sklearn_is_fitted__(self) -> bool:
        return any(map(_is_fitted_name, vars(self)))

    def check_fitted(self) -> None:
        if not self.__sklearn_is_fitted__():
            raise NotFitted(f"{type(self).__name__} is not fitted: call fit first")

    def __sklearn_tags__(self) -> Any:
        from sklearn.utils import Tags, TargetTags

        return Tags(estimator_type=None, target_tags=TargetTags(required=False))

    def to_state(self) -> dict[str, Any]:
        return super().to_state() | {name: value for name, value in vars(self).items() if _is_fitted_name(name)}

    @classmethod
    def from_state(cls, state: dict[str, Any]) -> Self:
        estimator = cls(**{name: value for name, value in state.items() if not _is_fitted_name(name)})
        vars(estimator).update({name: value for name, value in state.items() if _is_fitted_name(name)})
        return estimator

    def __repr__(self) -> str:
        defaults = parameters_of(type(self))
        shown = {name: repr(value) for name, value in self.get_params(deep=False).items()}
        changed = [
            f"{name}={text if len(text) <= 70 else text[:67] + '...'}"
            for name, text in shown.items()
            if text != repr(defaults[name])
        ]
        return f"{type(self).__name__}({', '.join(changed)})"


def with_parameter(part: Any, parameter: str, value: Any) -> Any:
    """The part itself, changed; or a new one if, like a factor, it cannot change and has `replace` instead."""
    if not hasattr(part, "replace"):
        part.set_params(**{parameter: value})
        return part
    if parameter not in part.get_params():
        raise unknown("parameter", parameter, part.get_params(), part.name)
    return part.replace(**{parameter: value})


class Predictions(list[Any]):
    """A list with one answer for each story.

    scikit-learn's `cross_val_predict` joins the folds' answers with `np.concatenate`, which stories of different
    lengths would break. Joining these gives an array with one entry for each story.
    """

    def __array_function__(self, function: Any, types: Any, args: Any, kwargs: Any) -> Any:
        if function is np.concatenate and all(isinstance(each, Predictions) for each in args[0]):
            return np.fromiter(chain.from_iterable(args[0]), object)
        return np.empty(0).__array_function__(function, (np.ndarray,), args, kwargs)  # as for any list


def _is_estimator(value: Any) -> bool:
    return hasattr(value, "get_params") and not isinstance(value, type)


def clone(value: Any) -> Any:
    """An unfitted copy, as scikit-learn's `clone` makes it."""
    if isinstance(value, Estimator):
        return type(value)(**{name: clone(part) for name, part in value.get_params(deep=False).items()})
    if hasattr(value, "__sklearn_clone__") and not isinstance(value, type):
        return value.__sklearn_clone__()
    if type(value) in (list, tuple):
        return type(value)(map(clone, value))
    return copy.deepcopy(value)
