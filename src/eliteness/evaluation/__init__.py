"""Measuring rankings against judgments, comparing them, and tuning a model's parameters."""

from eliteness.evaluation.comparison import Evaluation, evaluate, evaluate_runs
from eliteness.evaluation.tuning import Tuning, learn_two_poisson, tune

__all__ = ["Evaluation", "Tuning", "evaluate", "evaluate_runs", "learn_two_poisson", "tune"]
