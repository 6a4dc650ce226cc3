"""How each neighbor's similarity arose: the measure, then every step that weighs it."""

from typing import Any, NamedTuple

import numpy as np

from nearkin.data import Items
from nearkin.data.histories import Histories
from nearkin.explain.sums import in_common
from nearkin.kernels.moments import CORRELATION, COSINE, PRODUCT
from nearkin.kernels.sparse import Codes, Floats
from nearkin.neighbors import measures
from nearkin.neighbors.breakdown import Breakdown, Contributions
from nearkin.neighbors.search import Search
from nearkin.text import html_table, text_table

_VALUES = {
    measures.raw: "the ratings, or 1 for an event",
    measures.centered: "the ratings less their {row}'s mean",
    measures.user_centered: "the ratings less their user's mean",
    measures.residuals: "the ratings less the baseline",
    measures.centered_ranks: "the ratings' ranks less their {row}'s mean rank",
}


class SimilarityTable(NamedTuple):
    title: str
    header: list[str]
    rows: list[tuple[Any, ...]]
    formulas: list[str]

    def __str__(self) -> str:
        return "\n".join([self.title, text_table(self.header, self.rows), *self.formulas])

    def _repr_html_(self) -> str:
        formulas = [[line] for line in self.formulas]
        return html_table([self.title], formulas) + html_table(self.header, self.rows)


def similarity_tables(
    parts: Breakdown, history: Histories, item: int, items: Items
) -> list[SimilarityTable]:
    """One for each group of neighbors that a measure found. Learned weights have none."""
    return [
        _table(group.where(np.argsort(-group.similarities)), group.search, history, item, items)
        for group in parts.groups
        if len(group.codes) and group.search and group.search.settings.rescore
    ]


def _table(
    group: Contributions, search: Search, history: Histories, item: int, items: Items
) -> SimilarityTable:
    settings, common = search.settings, in_common(group, history, item)
    measure, steps, formulas = str(settings.similarity), {}, []
    if settings.significance:
        steps["significance"] = common / np.maximum(common, settings.significance)
        formulas.append(f"significance = common / max(common, {settings.significance:g})")
    if settings.shrinkage:
        steps["shrinkage"] = common / (common + settings.shrinkage)
        formulas.append(f"shrinkage = common / (common + {settings.shrinkage:g})")
    power = "" if settings.amplify == 1 else f", to the power {settings.amplify:g} with its sign"
    formulas.append(f"similarity = {' × '.join([measure, *steps])}{power}")

    # Undoing the steps gives the very value that the search found, for any measure.
    values = np.sign(group.similarities) * np.abs(group.similarities) ** (1 / settings.amplify)
    values /= np.prod(list(steps.values()), axis=0)
    sums, definitions = _cosine_sums(search, group.codes, history, item, values)
    codes = group.codes.tolist()
    if group.axis == "users":
        names = search.side.ids.list(codes)
    else:
        names = [t or id for t, id in zip(items.titles_of(codes), items.list(codes), strict=True)]
    columns: dict[str, Any] = {"common": common, **sums, measure: values, **steps}
    columns["similarity"] = group.similarities
    rows = list(zip(names, *(column.tolist() for column in columns.values()), strict=True))
    title = f"Similarity of the {group.axis}"
    return SimilarityTable(title, ["neighbor", *columns], rows, definitions + formulas)


def _cosine_sums(
    search: Search, codes: Codes, history: Histories, item: int, values: Floats
) -> tuple[dict[str, Floats], list[str]]:
    """The three sums of a cosine or a correlation, if they are all that gave these values."""
    side, finish = search.side, search.measure.finish
    if search.measure.prepare not in _VALUES or finish not in (PRODUCT, COSINE, CORRELATION):
        return {}, []
    own = search.prepared(history.goal if side.axis == "users" else side.query(item))
    others, sums = search.prepared(side.queries(codes)), np.empty((3, len(codes)))
    for at in range(len(codes)):
        other = others.row(at)
        _, mine, theirs = np.intersect1d(own.indices, other.indices, return_indices=True)
        x, y = own.filled[mine], other.filled[theirs]
        if finish == CORRELATION:
            x, y = x - x.mean(), y - y.mean()
        norms = (own.filled, other.filled) if finish == PRODUCT else (x, y)
        sums[:, at] = x @ y, *map(np.linalg.norm, norms)
    if not np.allclose(sums[0], values * sums[1] * sums[2]):
        return {}, []
    row, shared = side.axis[:-1], f"the common {side.other.axis}"
    what = _VALUES[search.measure.prepare].format(row=row)
    what += f" over {shared}" if finish == CORRELATION else ""
    over = f"with the roots over all their {side.other.axis}" if finish == PRODUCT else None
    return dict(zip(("Σxy", "√Σx²", "√Σy²"), sums.round(12), strict=True)), [
        f"x, y = for the {row} and the neighbor, {what}",
        f"{search.settings.similarity} = Σxy / (√Σx² × √Σy²), {over or f'over {shared}'}",
    ]
