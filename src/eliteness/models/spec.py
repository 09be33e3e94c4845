"""Specs, which name a model and its parameters in text: `bm25`, or `bm25:k1=0.9,b=0.4`."""

import functools

from eliteness._util.arguments import show
from eliteness.errors import ArgumentError
from eliteness.models.bim import BIM
from eliteness.models.bm25 import ATIRE, BM25, BM25L, BM25Plus, Lucene, Robertson
from eliteness.models.bm25f import BM25F
from eliteness.models.dfr import DPH, PL2
from eliteness.models.dirichlet import Dirichlet
from eliteness.models.elite import Elite, EliteFast
from eliteness.models.inl2 import InL2
from eliteness.models.model import Model
from eliteness.models.negative_binomial import NegativeBinomial
from eliteness.models.rm3 import RM3
from eliteness.models.tfidf import TFIDF, CosineTFIDF, LogTFIDF
from eliteness.models.two_poisson import TwoPoisson

MODELS: dict[str, Model] = {
    model.name: model
    for model in (
        *(BM25(), Robertson(), Lucene(), ATIRE(), BM25L(), BM25Plus(), BM25F()),
        *(TFIDF(), LogTFIDF(), CosineTFIDF(), BIM(), TwoPoisson(), NegativeBinomial()),
        *(Dirichlet(), InL2(), PL2(), DPH()),
        *(EliteFast(), Elite(), RM3()),
    )
}
"""Each built-in model, with its default parameters, by name."""


def resolve(model: Model | str) -> Model:
    """Turn a spec into a model.

    Args:
        model: A spec, in any letter case. A model is returned as it is.

    Returns:
        The model.

    Raises:
        ArgumentError: The model or a parameter is unknown, or a value is outside its range.

    Example:
        >>> resolve("bm25:k1=0.9")
        BM25(k1=0.9, b=0.75)
    """
    if isinstance(model, str):
        return _parse(model)
    if not isinstance(model, Model):
        raise ArgumentError(f"model must be a model such as BM25() or a spec such as 'bm25:k1=1.2', not {show(model)}")
    return model


def is_built_in(model: Model) -> bool:
    return type(MODELS.get(model.name)) is type(model)


def spec_of(model: Model) -> str:
    """Return a spec that makes the same model again in any process, or raise `ArgumentError` if there is none."""
    if not is_built_in(model) or not all(isinstance(value, float | None) for value in model.parameters.values()):
        raise ArgumentError(
            f"{model} cannot be saved: an index holds no code, only a built-in model's name and numbers"
        )
    if _parse(str(model)) != model:
        raise ArgumentError(f"{model} cannot be saved: a spec cannot name its fields")
    return str(model)


@functools.lru_cache(maxsize=64)
def _parse(spec: str) -> Model:
    name, _, settings = (part.strip() for part in spec.lower().partition(":"))
    if name not in MODELS:
        raise ArgumentError(f"unknown model {show(name)}; choose from {', '.join(MODELS)}")
    parameters: dict[str, float | str] = {}
    for setting in filter(str.strip, settings.split(",")):
        key, _, value = (part.strip() for part in setting.partition("="))
        if key in parameters:
            raise ArgumentError(f"{key} is set twice in {show(spec)}")
        try:
            parameters[key] = float(value)
        except ValueError:
            parameters[key] = value  # The model rejects it, and its error gives the legal range.
    return MODELS[name].replace(**parameters)
