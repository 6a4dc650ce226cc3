"""The formulas written plainly: a dense float64 table, NaN for blanks, one pair at a time."""

import math

import numpy as np
from scipy.stats import rankdata

PEARSONS = {"pearson", "pearson_common", "baseline_pearson", "spearman"}
COMMON_ONLY = PEARSONS | {"cosine_common", "euclidean", "msd"}
CENTERED = PEARSONS | {"adjusted_cosine", "baseline_cosine"}
MEASURES = sorted(
    COMMON_ONLY | CENTERED | {"cosine", "jaccard", "asymmetric", "log_likelihood", "bm25"}
)
DEFAULTS = {
    "iuf": False, "alpha": 0.5, "beta": 0.5, "gamma": 0, "shrinkage": 0, "amplify": 1, "k": 50,
    "threshold": 0, "negative": False, "scope": "per_target", "predictor": "mean", "damping": 0,
    "rank_by": "votes",
}  # fmt: skip


def clean(x):
    return np.where(np.abs(x) < 1e-10, 0.0, x)


def ratio(top, bottom):
    return float(clean(top)) / bottom if abs(bottom) > 1e-20 else 0.0


def rounded(x):
    return float(f"{x:.8e}")


def best(scores, k):
    """Positions of the k largest by size, without zeros. The smaller position wins a tie."""
    order = sorted(np.flatnonzero(scores), key=lambda at: (-rounded(abs(scores[at])), at))
    return order[:k]


class Reference:
    def __init__(self, table, scale, axis, similarity, **settings):
        """`table` is users × items, and `scale` is None for events."""
        overlap = (3, 50) if similarity in COMMON_ONLY else (1, 0)
        vars(self).update(DEFAULTS, min_common=overlap[0], significance=overlap[1])
        vars(self).update(settings)
        self.table, self.scale, self.similarity = table, scale, similarity
        self.by_users = axis == "users"
        self.mu = np.nanmean(table)
        self.b_u, self.b_i = np.zeros(table.shape[0]), np.zeros(table.shape[1])
        has = ~np.isnan(table)
        for _ in range(10):
            self.b_i = np.nansum(table - self.mu - self.b_u[:, None], 0) / (3 + has.sum(0))
            self.b_u = np.nansum(table - self.mu - self.b_i, 1) / (6 + has.sum(1))
        self.baseline = self.mu + self.b_u[:, None] + self.b_i
        self.rows = self.turned(table)
        self.counts = (~np.isnan(self.rows)).sum(0)
        self.values = self.prepared()
        count = len(self.rows)
        self.s = np.array([[self.adjusted(a, b) for b in range(count)] for a in range(count)])

    def turned(self, table):
        return table if self.by_users else table.T

    def preference(self, ratings):
        if self.scale is None or self.scale[0] == self.scale[1]:
            return ratings * 0 + 1
        shares = (ratings - self.scale[0]) / (self.scale[1] - self.scale[0])
        return np.where(shares < 0.5 - 1e-12, 0.0, shares)

    def prepared(self):
        rows, name = self.rows, self.similarity
        if name == "spearman":
            rows = rankdata(rows, axis=1, nan_policy="omit")
        if name in ("pearson", "spearman"):
            return clean(rows - np.nanmean(rows, 1, keepdims=True))
        if name == "adjusted_cosine":
            return self.turned(clean(self.table - np.nanmean(self.table, 1, keepdims=True)))
        if name.startswith("baseline"):
            return self.turned(clean(self.table - self.baseline))
        if name == "asymmetric":
            return self.preference(rows)
        if name == "bm25":
            sums = np.nansum(rows, 1, keepdims=True)
            relative = sums / sums.mean() if abs(sums.mean()) > 1e-12 else 0 * sums
            divisor = clean(1.2 * (0.25 + 0.75 * relative) + rows)
            weights = rows * 2.2 / np.where(divisor == 0, np.inf, divisor)
            return weights * np.log(len(rows) / (1 + self.counts))
        return rows

    def measured(self, a, b):
        name, in_a, in_b = self.similarity, ~np.isnan(self.rows[a]), ~np.isnan(self.rows[b])
        weights = np.log(len(self.rows) / self.counts) if self.iuf else np.ones(len(in_a))
        both = in_a & in_b
        x, y, w = self.values[a, both], self.values[b, both], weights[both]
        if not w.sum():
            return 0.0
        size_a, size_b = (np.nansum(weights * self.values[row] ** 2) for row in (a, b))
        if name in ("cosine", "adjusted_cosine", "baseline_cosine"):
            return ratio(w @ (x * y), math.sqrt(size_a * size_b))
        if name == "asymmetric":
            top = w @ (x * y / self.counts[both] ** self.gamma)
            return top and ratio(top, size_a**self.alpha * size_b**self.beta)
        if name == "bm25":
            return ratio(w @ (x * y), 1)
        if name == "euclidean":
            return 1 / (1 + math.sqrt(w @ (x - y) ** 2))
        if name == "msd":
            return 1 / (1 + w @ (x - y) ** 2 / w.sum())
        if name == "jaccard":
            return w.sum() / weights[in_a | in_b].sum()
        if name == "log_likelihood":
            cells = np.array([[weights[p & q].sum() for q in (in_b, ~in_b)] for p in (in_a, ~in_a)])
            chance = np.outer(cells.sum(1), cells.sum(0)) / cells.sum()
            if cells[0, 0] <= chance[0, 0] + 1e-10:
                return 0.0
            g2 = 2 * (cells[cells > 0] @ np.log(cells[cells > 0] / chance[cells > 0]))
            return 1 - 1 / (1 + g2)
        if name == "pearson_common":
            x, y = clean(x - w @ x / w.sum()), clean(y - w @ y / w.sum())
        return ratio(w @ (x * y), math.sqrt((w @ x**2) * (w @ y**2)))

    def adjusted(self, a, b):
        n = np.count_nonzero(~np.isnan(self.rows[a] + self.rows[b]))
        if a == b or n < max(self.min_common, 1):
            return 0.0
        s = self.measured(a, b) * n / max(n, self.significance) * n / (n + self.shrinkage)
        s = math.copysign(abs(s) ** self.amplify, s)
        return s if rounded(abs(s)) > self.threshold and (s > 0 or self.negative) else 0.0

    def neighbors(self, a, n):
        return [(b, self.s[a, b]) for b in best(self.s[a], n)]

    def predict(self, user, item):
        """The prediction before clipping, and its support."""
        a, column = (user, item) if self.by_users else (item, user)
        offered = ~np.isnan(self.rows[:, column])
        if self.scope == "global":
            used = [b for b in best(self.s[a], self.k) if offered[b]]
        else:
            used = best(self.s[a] * offered, self.k)
        means, sigmas = np.nanmean(self.rows, 1), clean(np.nanstd(self.rows, 1))
        baseline = self.turned(self.baseline)[:, column]
        first = {"average": np.nanmean(self.table[user]), "baseline": baseline[a]}
        if not used:
            return first.get(self.predictor, means[a]), 0
        s, r = self.s[a, used], self.rows[used, column]
        divisor = np.abs(s).sum() + self.damping
        if self.predictor == "average":
            return s @ r / divisor, len(used)
        if self.predictor == "baseline":
            return baseline[a] + s @ (r - baseline[used]) / divisor, len(used)
        offers = r - means[used]
        if self.predictor == "zscore":
            offers = sigmas[a] * offers / np.where(sigmas[used] == 0, np.inf, sigmas[used])
        return means[a] + s @ offers / divisor, len(used)

    def votes(self, user):
        likes, scores = np.nan_to_num(self.preference(self.table)), np.zeros(self.table.shape[1])
        if self.by_users:
            for b, s in self.neighbors(user, self.k):
                scores += s * likes[b]
        else:
            for a in np.flatnonzero(likes[user]):
                for b, s in self.neighbors(a, self.k):
                    scores[b] += s * likes[user, a]
        return scores

    def recommend(self, user, n):
        unseen = np.isnan(self.table[user])
        if self.rank_by == "votes":
            scores = self.votes(user)
            scores = np.where(unseen & (scores > (1e-12 if self.negative else 0)), scores, 0)
            return [(item, scores[item]) for item in best(scores, n)]
        rated = {item: self.predict(user, item) for item in np.flatnonzero(unseen)}
        order = sorted(rated, key=lambda j: (not rated[j][1], -round(rated[j][0], 7), j))
        return [(item, np.clip(rated[item][0], *self.scale)) for item in order[:n]]
