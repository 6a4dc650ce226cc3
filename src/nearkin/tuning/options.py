"""The options of a search, from which its keywords and flags derive. It needs no NumPy."""

from dataclasses import dataclass

from nearkin.validation import setting


@dataclass(frozen=True)
class SearchOptions:
    seconds: float = setting(60.0, "How long to search (60).", least=0.1, most=1e7)
    trials: int | None = setting(
        None, "Also stop after so many trials, which makes a run repeatable.", kind=int, least=1
    )
    objective: str = setting(
        "ndcg",
        "What to tune lists for (ndcg).",
        choices=("ndcg", "precision", "recall", "map", "mrr", "hit_rate"),
    )
