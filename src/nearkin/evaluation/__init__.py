"""Judging models against baselines, and choosing their settings."""

from nearkin.evaluation.evaluation import Evaluation, evaluate
from nearkin.evaluation.splits import Split
from nearkin.evaluation.sweep import sweep_k
from nearkin.evaluation.tuning import Tuning, tune

__all__ = ["Evaluation", "Split", "Tuning", "evaluate", "sweep_k", "tune"]
