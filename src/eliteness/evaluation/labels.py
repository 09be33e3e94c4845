"""Naming the systems of an evaluation, in full and briefly."""

from collections import Counter
from pathlib import PurePath

from eliteness.models import MODELS, Model
from eliteness.models.spec import is_built_in


def distinct(names: list[str]) -> list[str]:
    """Number the repeats of a name, as in "bm25 (2)"."""
    repeats = (names[:index].count(name) for index, name in enumerate(names))
    return [f"{name} ({repeat + 1})" if repeat else name for name, repeat in zip(names, repeats, strict=True)]


def model_label(model: Model) -> str:
    """Return a model's spec, without the parameters that have their default values."""
    if not is_built_in(model):
        return str(model)
    settings, defaults = (str(each).partition(":")[2].split(",") for each in (model, MODELS[model.name]))
    changed = ",".join(setting for setting in settings if setting not in defaults)
    return f"{model.name}:{changed}" if changed else model.name


def path_labels(paths: list[str]) -> list[str]:
    """Return each file's name, or its whole path if another file has the same name."""
    names = [PurePath(path).name for path in paths]
    counts = Counter(names)
    return [name if counts[name] == 1 else path for name, path in zip(names, paths, strict=True)]
