"""Judging models against baselines, and choosing their settings."""

from nearkin.evaluation.evaluation import Evaluation, evaluate
from nearkin.evaluation.splits import Split
from nearkin.evaluation.sweep import sweep_k

__all__ = ["Evaluation", "Split", "evaluate", "sweep_k"]
