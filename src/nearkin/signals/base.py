"""What a signal is, and the registry that finds one by its name."""

import json
from dataclasses import asdict, dataclass
from typing import Any, ClassVar

import numpy as np

from nearkin.data.corpus import Corpus
from nearkin.data.histories import Histories
from nearkin.data.items import Items
from nearkin.errors import SettingError, UnsupportedError
from nearkin.kernels.sparse import Sparse
from nearkin.lazy import lazy
from nearkin.signals.scores import Scores
from nearkin.signals.summands import Product
from nearkin.signals.wording import Entries, Wording

SIGNALS: dict[str, type["Signal"]] = {}


@dataclass(frozen=True)
class NoSettings: ...


class Signal:
    """One kind of evidence about what a user wants. Making one fits it.

    A subclass with a `name` of its own is registered under it. Whatever it builds through
    `corpus.array` and its siblings is saved with the model.
    """

    name: ClassVar[str]
    schema: ClassVar[type] = NoSettings  # A dataclass, whose `setting` fields are checked.
    source: ClassVar[str] = "neighbors"  # Of the entries that this signal gives most to.
    reason: ClassVar[str] = "Because {you} {did} {items}."
    from_people: ClassVar[bool] = True  # Whether its scores tell of other people's histories.
    usual_weight: ClassVar[float] = 0.2  # Where calibration starts, beside 1 for `learned`.
    bounded: ClassVar[bool] = False  # Whether its scores lie near 0 to 1 without being scaled.

    def __init_subclass__(cls) -> None:
        if "name" in vars(cls):
            register(SIGNALS, cls.name, cls)

    def __init__(self, corpus: Corpus, settings: Any = None) -> None:
        self.corpus = corpus
        self.settings = self.schema() if settings is None else settings

    @classmethod
    def suits(cls, corpus: Corpus) -> bool:
        """Whether the default model should try it on these data."""
        return True

    @classmethod
    def variants(cls, corpus: Corpus) -> list[dict[str, Any]]:
        """The settings that the default model chooses among. The first is the usual one."""
        return [{name: value for name, value in asdict(cls.schema()).items() if value is not None}]

    def scores(self, histories: Histories) -> Scores:
        raise NotImplementedError

    def extension(self, histories: Histories, so_far: Scores) -> Scores | None:
        """Scores for items that are not fitted, given those of a sum's other signals."""
        return None

    def with_items(self, items: Items) -> "Signal":
        """The same fit, for a catalog that has changed."""
        return self

    def reasons(self, entries: Entries, wording: Wording) -> list[str]:
        """A sentence for each entry that this signal gives most to."""
        return wording.naming_items(entries, self.reason)

    def warm(self) -> None:
        """Build now what the first query would."""

    @property
    def work(self) -> float:
        """About how many steps one user's scores take, for sizing blocks."""
        return self.corpus.data.n_items

    @property
    def key(self) -> str:
        """A name for arrays that depend on the settings."""
        return self.key_without()

    def key_without(self, *unused: str) -> str:
        settings = {k: v for k, v in asdict(self.settings).items() if k not in unused}
        return f"{self.name}/{json.dumps(settings, sort_keys=True)}"

    def work_with(self, matrix: Sparse) -> float:
        """`work`, where each item of a history takes its row of this matrix."""
        data = self.corpus.evidence.data
        return len(data) / max(data.n_users, 1) * len(matrix.indices) / max(data.n_items, 1)


class ItemSignal(Signal):
    """Item j scores Σ weight(i) · matrix[i, j] over the history's items i."""

    def learn(self) -> Any:
        """The items × items matrix, as `Sparse` or from SciPy, in the order of `data.items`."""
        raise NotImplementedError

    def weights(self, histories: Histories) -> Sparse:
        return histories.tastes

    @lazy
    def matrix(self) -> Sparse:
        return Sparse(*self.corpus.learned(self.key, lambda: self._checked(self.learn())))

    def _checked(self, matrix: Any) -> Sparse:
        if isinstance(matrix, Sparse):
            return matrix
        from scipy.sparse import csr_array

        rows, size = csr_array(matrix), self.corpus.data.n_items
        if rows.shape != (size, size) or not np.isfinite(rows.data).all():
            raise SettingError(f"{self.name} must learn {size:,} × {size:,} finite numbers.")
        rows.sum_duplicates()
        return Sparse.of(rows.indptr, rows.indices, rows.data)

    def scores(self, histories: Histories) -> Scores:
        return Scores.of(Product(self, histories, self.weights(histories), self.matrix))

    def warm(self) -> None:
        _ = self.matrix

    @property
    def work(self) -> float:
        return self.work_with(self.matrix)


def register(registry: dict[str, Any], name: str, new: type) -> None:
    """A class may take the place of a user's earlier one, as in a notebook, but not of ours."""
    if name in registry and registry[name].__module__.startswith("nearkin."):
        raise SettingError(f"{name!r} is a built-in name. Give {new.__name__} another.")
    registry[name] = new


def require_times(corpus: Corpus, what: str) -> None:
    if corpus.data.times is None and len(corpus.data):
        raise UnsupportedError(f"{what} needs times, and these data have none.")
