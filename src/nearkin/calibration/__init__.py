"""Learning the default model's weights on data that are held back."""

from nearkin.calibration.mix import Candidate, Mix
from nearkin.calibration.procedure import calibrated

__all__ = ["Candidate", "Mix", "calibrated"]
