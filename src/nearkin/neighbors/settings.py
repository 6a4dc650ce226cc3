"""The settings of `UserKNN` and `ItemKNN`: one definition for keywords, flags and TOML keys."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from nearkin.errors import SettingError
from nearkin.validation import checked, setting

SEARCHES = ("exact", "svd", "lsh", "cluster", "prune")
SEARCH_SETTINGS = ("search", "candidates", "components", "rescore")


@dataclass(frozen=True)
class KNNSettings:
    """Where the default is None, the measure, the axis or the data decide."""

    preset: str | None = setting(None, "A named set of defaults.", kind=str, choices=("textbook",))
    similarity: str | None = setting(None, "The measure, such as cosine or pearson.", kind=str)
    iuf: bool = setting(False, "Weight columns by inverse frequency.")
    alpha: float = setting(0.5, "asymmetric: exponent of the row's own size.", least=-4, most=4)
    beta: float = setting(0.5, "asymmetric: exponent of the neighbor's size.", least=-4, most=4)
    gamma: float = setting(0.0, "asymmetric: exponent of a column's count.", least=-4, most=4)
    min_common: int | None = setting(None, "Fewest columns that neighbors share.", kind=int)
    significance: float | None = setting(None, "Multiply by n / max(n, this).", kind=float)
    shrinkage: float = setting(0.0, "Multiply by n / (n + this).")
    amplify: float = setting(1.0, "Raise similarities to this power.", least=0.01, most=20)
    k: int | None = setting(50, "Most neighbors; none for no limit.", least=1)
    threshold: float = setting(0.0, "Keep similarities larger than this.")
    negative: bool = setting(False, "Also keep negative similarities.")
    scope: str = setting(
        "per_target",
        "Take the k best of those with a rating to offer, or the k best overall.",
        choices=("per_target", "global"),
    )
    predictor: str = setting(
        "mean", "How ratings are predicted.", choices=("average", "mean", "zscore", "baseline")
    )
    damping: float = setting(0.0, "Added to the predictor's divisor.")
    rank_by: str = setting("votes", "How lists are ordered.", choices=("votes", "rating"))
    discount: float = setting(
        0.0, "Divide an item's votes by its number of users to this power.", least=-1, most=1
    )
    half_life: float | None = setting(
        None, "Days after which a vote counts half.", kind=float, least=1e-6
    )
    search: str = setting("exact", "How neighbors are found.", choices=SEARCHES)
    candidates: int | None = setting(
        None, "Approximate search: rows to propose; by default, enough.", kind=int, least=1
    )
    components: int = setting(100, "svd and cluster: dimensions to keep.", least=1, most=4096)
    rescore: bool = setting(True, "svd: score by the measure, not by the reduced space's cosine.")

    @classmethod
    def of(cls, given: Mapping[str, Any]) -> "KNNSettings":
        """Settings from a user's names and values, on top of their preset."""
        values = checked(cls, given)
        if values.get("preset"):
            values = {**_TEXTBOOK, **values}
        settings = cls(**values)
        if settings.damping and settings.predictor == "average":
            raise SettingError(
                "damping would pull the 'average' predictor toward zero. "
                "Use it with predictor 'mean', 'zscore' or 'baseline'."
            )
        if not settings.rescore and settings.search != "svd":
            raise SettingError("rescore=False needs search='svd'.")
        return settings


_TEXTBOOK = {"min_common": 3, "significance": 50.0, "negative": True, "rank_by": "rating"}
