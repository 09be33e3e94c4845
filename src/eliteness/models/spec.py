"""Models by name: `bm25`, or `bm25:k1=0.9,b=0.4`."""

import functools
import inspect

from eliteness.arguments import show
from eliteness.errors import ArgumentError
from eliteness.models.bm25 import BM25
from eliteness.models.model import Model

_MODELS: dict[str, type[Model]] = {"bm25": BM25}
_DEFAULT = BM25()


def resolve(model: Model | str | None) -> Model:
    if model is None:
        return _DEFAULT
    if isinstance(model, str):
        return _parse(model)
    if not isinstance(model, Model):
        raise ArgumentError(f"model must be a model such as BM25() or a spec such as 'bm25:k1=1.2', not {show(model)}")
    return model


@functools.lru_cache(maxsize=64)
def _parse(spec: str) -> Model:
    name, _, settings = (part.strip() for part in spec.lower().partition(":"))
    if name not in _MODELS:
        raise ArgumentError(f"unknown model {show(name)}; choose from {', '.join(_MODELS)}")
    known = inspect.signature(_MODELS[name]).parameters
    parameters: dict[str, float] = {}
    for setting in filter(str.strip, settings.split(",")):
        key, _, value = (part.strip() for part in setting.partition("="))
        if key not in known:
            raise ArgumentError(f"{name} has no parameter {show(key)}; it has {', '.join(known)}")
        if key in parameters:
            raise ArgumentError(f"{key} is set twice in {show(spec)}")
        try:
            parameters[key] = float(value)
        except ValueError:
            raise ArgumentError(f"{key} must be a number, not {show(value)}") from None
    return _MODELS[name](**parameters)
