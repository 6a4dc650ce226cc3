"""A model's life: its settings, its fit, its copies and its file."""

import copy
import inspect
from collections.abc import Iterable, Mapping
from typing import Any, ClassVar, Self

import numpy as np

from nearkin.data import Catalog, Data
from nearkin.data.corpus import Corpus, thread_count
from nearkin.errors import NotFittedError
from nearkin.files import PathLike
from nearkin.io.reading import read
from nearkin.lists.roles import Roles
from nearkin.lists.view import View
from nearkin.models import saving
from nearkin.signals.base import NoSettings, register
from nearkin.validation import checked

MODELS: dict[str, type["Estimator"]] = {}


class Estimator:
    """A subclass implements `build`, and is registered under its `kind`, or else its name."""

    kind: ClassVar[str]
    schema: ClassVar[type] = NoSettings  # A dataclass of `setting` fields.
    _arguments: dict[str, Any]

    def __init_subclass__(cls) -> None:
        if "kind" not in vars(cls):
            if cls.__module__.startswith("nearkin."):
                return
            cls.kind = cls.__name__
        register(MODELS, cls.kind, cls)

    def __new__(cls, *args: Any, **kwargs: Any) -> Self:
        """Keep what the model was made from, so that any subclass can be made again."""
        model = super().__new__(cls)
        names = list(inspect.signature(cls.__init__).parameters)[1:] if args else []
        model._arguments = dict(zip(names, args, strict=False)) | kwargs
        model._arguments.pop("threads", None)
        return model

    def __init__(self, *, threads: int | None = None, **settings: Any) -> None:
        self.threads = thread_count(threads)
        self.given = checked(self.schema, settings)
        self._fitted: View | None = None
        self._keep(**self.given)

    def _keep(self, **values: Any) -> None:
        """Hold these checked values in place of the arguments that they came from."""
        self._arguments |= {name: values[name] for name in values.keys() & self._arguments}

    def build(self, corpus: Corpus) -> Roles:
        """Fit the objects that rank, rate and find neighbors."""
        raise NotImplementedError

    def spec(self) -> dict[str, Any]:
        """The model's name and given settings, as JSON or TOML holds them."""
        return {"model": self.kind, **{k: _plain(v) for k, v in self._arguments.items()}}

    @classmethod
    def arguments_of(cls, spec: dict[str, Any], model_of: Any) -> dict[str, Any]:
        """The inverse of `spec`, less the name. `model_of` makes a model from an inner spec."""
        nested = {k: v for k, v in spec.items() if isinstance(v, Mapping) and "model" in v}
        nulls = {
            k: None for k, v in spec.items() if v == "none" and k not in cls.schema.__annotations__
        }
        return spec | nulls | {name: model_of(inner) for name, inner in nested.items()}

    def __repr__(self) -> str:
        given = ", ".join(f"{name}={value!r}" for name, value in self._arguments.items())
        return f"{type(self).__name__}({given})"

    def get_params(self, deep: bool = False) -> dict[str, Any]:
        """The given arguments, as scikit-learn asks for them."""
        return self._arguments | {"threads": self.threads}

    def set_params(self, **params: Any) -> Self:
        """Take these settings, and drop the fit."""
        self.__dict__ = vars(self._with(**params))
        return self

    def __sklearn_clone__(self) -> Self:
        return self.unfitted()

    def _with(self, **changes: Any) -> Self:
        threads = changes.pop("threads", self.threads)
        twin = type(self)(**self._arguments | changes)
        twin.threads = thread_count(threads)
        return twin

    def unfitted(self) -> Self:
        """A copy without the fit."""
        twin = copy.copy(self)
        twin._fitted = None
        return twin

    def changed(self, **settings: Any) -> Self:
        """An unfitted copy in which the model, and each part that has such a setting, takes it."""
        own = {
            name: value for name, value in settings.items() if name in self.schema.__annotations__
        }
        changes = {name: _changed(value, settings) for name, value in self._arguments.items()} | own
        return self._with(**changes) if changes != self._arguments else self.unfitted()

    def pinned(self) -> Self:
        """An unfitted copy, with whatever this fit calibrated as given settings."""
        return self.unfitted() if self._fitted is None else self.pinned_to(self._fitted.roles)

    def pinned_to(self, roles: Roles) -> Self:
        return self._with(**roles.settled) if roles.settled else self.unfitted()

    def spelled_out(self) -> Self:
        """An unfitted copy that leaves no part to the defaults, which a release may change."""
        return self.unfitted()

    def fit(self, data: Any) -> Self:
        """Replace the fitted state. `data` is anything that `nk.read` takes."""
        corpus = data if isinstance(data, Corpus) else Corpus(read(data), self.threads)
        self._fitted = View(self.build(corpus))
        return self

    def refit(self, data: Any) -> Self:
        """A model of newer data, which keeps this one's calibration and costly signals."""
        learned = saving.learned_arrays(self.warm().corpus)
        return self._fitted_on(
            saving.carried_over(learned, self.data.items, read(data), self.threads)
        )

    def _fitted_on(self, corpus: Corpus, pinned: "Estimator | None" = None) -> Self:
        """A copy that answers as the pinned model does on this corpus."""
        pinned = pinned or self.pinned()
        before = dict(vars(pinned))
        view, twin = pinned.fit(corpus)._view, copy.copy(self)
        view.settle(pinned._arguments if pinned._arguments != self._arguments else {})
        # The twin keeps the given settings, and takes whatever the fit has set.
        vars(twin).update({k: v for k, v in vars(pinned).items() if v is not before.get(k)})
        return twin

    def learned_state(self) -> bytes:
        """The calibration and the costly signals, for `from_learned_state` in another process."""
        return saving.learned_state(self._specs(), self.warm().corpus)

    def _specs(self) -> dict[str, Any]:
        return {"spec": self.spec(), "fitted": self.pinned().spelled_out().spec()}

    def save(self, path: PathLike) -> None:
        """Write one file, whole or not at all, which `nk.load` opens."""
        view = self._view
        if len(view.erased):  # The file must hold nothing of them.
            self._fitted_on(Corpus(view.remaining_data(), self.threads)).save(path)
            return
        self.warm()
        saving.save(path, self._specs(), view.data.with_catalog(view.catalog), view.corpus.derived)

    def masked(self, erased_users: Iterable[Any] = (), catalog: Catalog | None = None) -> Self:
        """The same fit, in which these users are unknown and nobody's neighbor."""
        view, twin = self._view, copy.copy(self)
        codes = self.data.users.codes(list(erased_users))
        erased = np.union1d(view.erased, codes[codes >= 0])
        twin._fitted = view.masked(erased, view.catalog if catalog is None else catalog)
        return twin

    def warm(self) -> Self:
        """Build now what the first queries would."""
        self._view.warm()
        return self

    @property
    def _view(self) -> View:
        if self._fitted is None:
            raise NotFittedError(f"This {type(self).__name__} is not fitted. Call fit(data) first.")
        return self._fitted

    def __getstate__(self) -> dict[str, Any]:
        view = self._fitted
        state = view and (self.pinned(), view.corpus, view.erased, view.catalog)
        return {**vars(self), "_fitted": state}

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(state, _fitted=None)
        if state["_fitted"]:
            pinned, corpus, *mask = state["_fitted"]
            self._fitted = self._fitted_on(corpus, pinned)._view.masked(*mask)

    def __copy__(self) -> Self:
        twin = object.__new__(type(self))
        vars(twin).update(vars(self))
        return twin

    @property
    def data(self) -> Data:
        return self._view.data

    @property
    def catalog(self) -> Catalog:
        return self._view.catalog

    @property
    def corpus(self) -> Corpus:
        """The data with what is derived from them. Models fitted on it share that work."""
        return self._view.corpus

    @property
    def weights(self) -> dict[str, float]:
        """The weight of each signal in a list's score."""
        roles = self._view.roles
        alone = {} if roles.signal is None else {getattr(roles.signal, "name", self.kind): 1.0}
        return dict(roles.weights or alone)

    @property
    def can_rank(self) -> bool:
        return self._view.roles.signal is not None

    @property
    def can_predict(self) -> bool:
        return self._view.roles.predictor is not None and self.corpus.rated

    @property
    def nbytes(self) -> int:
        """The memory that the pairs and everything built from them so far take."""
        groups = self.data.pairs, *list(self.corpus.derived.values())
        return sum(array.nbytes for arrays in groups for array in arrays)


def _plain(value: Any) -> Any:
    """TOML has no null, so None is spelled out."""
    if isinstance(value, Estimator):
        return value.spec()
    return "none" if value is None else copy.deepcopy(value)


def _changed(value: Any, settings: dict[str, Any]) -> Any:
    if isinstance(value, list | tuple):
        return type(value)(_changed(each, settings) for each in value)
    if not isinstance(value, Estimator):
        return value
    twin = value.changed(**settings)
    return twin if twin.spec() != value.spec() else value
