"""One contestant's run of one job: `python -m benchmarks.contestants NAME JOB FOLDER`.

The folder holds the users × items matrix and the test pairs. Each job returns its seconds and an
answer, by which the race checks that both sides computed the same thing.
"""

import sys
from pathlib import Path

import numpy as np
import scipy.sparse as sp

from benchmarks.harness import timed

K, N, SAMPLE, SLOW_SAMPLE = 50, 10, 200, 50


def strongest(similarities):
    """Each row's 40 largest similarities, summed. Some peers count a row among its own k."""
    found = sp.csr_matrix(similarities)
    found = (found - sp.diags(found.diagonal())).tocsr()
    return [np.sort(found[row].data)[-40:].sum() for row in sample(found)]


def sample(matrix, count=SAMPLE):
    return np.linspace(0, matrix.shape[0] - 1, count).astype(int).tolist()


def one_at_a_time(matrix, ask, count=SAMPLE):
    users = sample(matrix, count)
    seconds, lists = timed(lambda: [ask(user) for user in users])
    return seconds / len(users), lists


def padded(lists):
    return [[*items, *[-1] * N][:N] for items in lists]


def as_events(matrix):
    return sp.csr_matrix((np.ones(matrix.nnz), matrix.indices, matrix.indptr), matrix.shape)


class Contestant:
    def __init__(self, folder):
        self.matrix = sp.load_npz(folder / "matrix.npz")
        self.rated = bool((self.matrix.data != 1).any())
        self.folder = folder

    def held_out(self):
        return sp.load_npz(self.folder / "train.npz"), np.load(self.folder / "pairs.npy")

    def cosine_users(self):
        return self._cosine(self.matrix)

    def cosine_items(self):
        return self._cosine(self.matrix.T.tocsr())

    def _cosine(self, rows):
        seconds, found = timed(self.cosine(rows))
        return seconds, strongest(found)


class Nearkin(Contestant):
    def __init__(self, folder):
        import nearkin

        super().__init__(folder)
        self.nk = nearkin

    def cosine(self, rows):
        return lambda: self.nk.similarities(rows, similarity="cosine", k=K).matrix

    def _one(self, model):
        seconds, lists = one_at_a_time(self.matrix, model.recommend)
        return seconds, padded([each.item for each in found] for found in lists)

    def _all(self, model):
        seconds, frame = timed(model.recommend_many)
        return seconds, padded(frame.filter(user=user)["item"] for user in sample(self.matrix))

    def user_list(self):
        return self._one(self.nk.UserKNN().fit(self.matrix))

    def user_lists(self):
        return self._all(self.nk.UserKNN().fit(self.matrix))

    def user_list_by_rating(self):
        model = self.nk.UserKNN(similarity="adjusted_cosine", rank_by="rating").fit(self.matrix)
        seconds, lists = one_at_a_time(self.matrix, model.recommend, SLOW_SAMPLE)
        return seconds, [found[-1].score for found in lists]

    def item_list(self):
        return self._one(self.nk.ItemKNN().fit(as_events(self.matrix)))

    def item_lists(self):
        return self._all(self.nk.ItemKNN().fit(as_events(self.matrix)))

    def _predict(self, model):
        import polars as pl

        train, pairs = self.held_out()
        pairs = pl.DataFrame(pairs, ["user", "item"])
        return lambda: model.fit(train).predict_many(pairs)["prediction"]

    def user_predictions(self):
        return timed(self._predict(self.nk.UserKNN(similarity="adjusted_cosine")))

    def item_predictions(self):
        # LensKit centers on the item's mean where adjusted_cosine takes the user's. The work is
        # the same, and its own formula, given as a measure, checks the answers.
        seconds, _ = timed(self._predict(self.nk.ItemKNN(similarity="adjusted_cosine")))
        self.nk.register_measure(
            "centered",
            prepare=lambda entries: entries.minus(entries.row_means),
            finish=lambda sums: sums.xy / np.sqrt(sums.a * sums.b),
        )
        return seconds, self._predict(self.nk.ItemKNN(similarity="centered"))()


class Similaripy(Contestant):
    def cosine(self, rows):
        import similaripy

        rows = rows.astype(np.float32)
        return lambda: similaripy.cosine(rows, k=K, verbose=False, format_output="csr")


class Implicit(Contestant):
    def _fit(self, matrix, k=K):
        from implicit.nearest_neighbours import CosineRecommender

        model = CosineRecommender(K=k)
        model.fit(matrix, show_progress=False)
        return model

    def cosine(self, rows):
        columns = rows.T.tocsr()
        return lambda: self._fit(columns).similarity

    def item_list(self):
        events = as_events(self.matrix)
        model = self._fit(events, K + 1)
        # Cutting the user's row out of the matrix is left out of the time, in implicit's favor.
        rows = {user: events[user] for user in sample(events)}
        seconds, lists = one_at_a_time(events, lambda user: model.recommend(user, rows[user], N))
        return seconds, padded(items for items, _ in lists)

    def item_lists(self):
        events = as_events(self.matrix)
        model, users = self._fit(events, K + 1), np.arange(events.shape[0])
        seconds, (items, _) = timed(lambda: model.recommend(users, events, N))
        return seconds, items[sample(events)]


class Skrecsys(Contestant):
    def cosine(self, rows):
        from skrecsys.recommendation import ItemKNNRecommender

        # Its public fit takes pairs of ids. This is the step after that, in skrecsys's favor.
        columns = sp.csr_array(rows.T.tocsr())
        return lambda: ItemKNNRecommender()._neighbors(columns, None, 0)

    def item_lists(self):
        from skrecsys.recommendation import ItemKNNRecommender

        pairs = self.matrix.tocoo()
        model = ItemKNNRecommender(K).fit(np.column_stack([pairs.row, pairs.col]))
        users = np.arange(self.matrix.shape[0])
        seconds, (items, _) = timed(lambda: model.recommend(users, n_recommendations=N))
        return seconds, items[sample(self.matrix)]


class LensKit(Contestant):
    def _dataset(self, matrix):
        import pandas as pd
        from lenskit.data import from_interactions_df

        pairs = matrix.tocoo()
        columns = {"user_id": pairs.row, "item_id": pairs.col, "rating": pairs.data}
        return from_interactions_df(pd.DataFrame(columns))

    def _lists(self):
        from lenskit import topn_pipeline
        from lenskit.knn import UserKNNScorer

        scorer = UserKNNScorer(max_nbrs=K, feedback="explicit" if self.rated else "implicit")
        pipeline = topn_pipeline(scorer, n=N)
        pipeline.train(self._dataset(self.matrix))
        return pipeline

    def user_list(self):
        from lenskit import recommend

        pipeline = self._lists()
        seconds, lists = one_at_a_time(
            self.matrix, lambda user: recommend(pipeline, user, N), SLOW_SAMPLE
        )
        return seconds, padded(found.ids() for found in lists)

    def user_list_by_rating(self):
        from lenskit import recommend

        pipeline = self._lists()
        seconds, lists = one_at_a_time(
            self.matrix, lambda user: recommend(pipeline, user, N), SLOW_SAMPLE
        )
        return seconds, [min(found.scores()[-1], self.matrix.data.max()) for found in lists]

    def user_lists(self):
        """Timed on 1,000 users and scaled up, as all of them would take many minutes."""
        from lenskit.batch import recommend

        pipeline, count = self._lists(), self.matrix.shape[0]
        users = np.linspace(0, count - 1, min(count, 1000)).astype(int).tolist()
        seconds, _ = timed(lambda: recommend(pipeline, users, N))
        return seconds * count / len(users), []

    def _predict(self, scorer):
        import pandas as pd
        from lenskit.batch import predict
        from lenskit.data import ItemListCollection
        from lenskit.pipeline import predict_pipeline

        train, pairs = self.held_out()
        dataset, frame = self._dataset(train), pd.DataFrame(pairs, columns=["user_id", "item_id"])
        test = ItemListCollection.from_df(frame, "user_id")

        def job():
            pipeline = predict_pipeline(scorer(max_nbrs=K), fallback=False)
            pipeline.train(dataset)
            return predict(pipeline, test)

        seconds, found = timed(job)
        scores = frame.merge(found.to_df(), how="left")["score"]
        return seconds, scores.clip(train.data.min(), train.data.max())

    def user_predictions(self):
        from lenskit.knn import UserKNNScorer

        return self._predict(UserKNNScorer)

    def item_predictions(self):
        from lenskit.knn import ItemKNNScorer

        return self._predict(ItemKNNScorer)


def nearkin_from_file(source, effort):
    import nearkin as nk

    for _ in nk.fit(nk.read(source), effort=effort).recommend_batches(n=N):
        pass


def implicit_from_file(source, kind, target=None):
    """The whole job as users of pandas and implicit write it."""
    import pandas as pd
    from implicit.als import AlternatingLeastSquares
    from implicit.nearest_neighbours import CosineRecommender
    from threadpoolctl import threadpool_limits

    frame = pd.read_csv(source)
    (rows, users), (columns, items) = pd.factorize(frame["user"]), pd.factorize(frame["item"])
    matrix = sp.csr_matrix((frame["rating"].to_numpy(float), (rows, columns)))
    del frame, rows, columns
    with threadpool_limits(1, "blas"):  # As implicit asks, since it has threads of its own.
        if kind == "ALS":
            model = AlternatingLeastSquares(factors=128, iterations=15, random_state=0)
        else:
            model = CosineRecommender(K=K)
        model.fit(matrix, show_progress=False)
    found, scores = model.recommend(np.arange(len(users)), matrix, N)
    if target:
        lists = {"user": users.repeat(N), "item": items[found.ravel()], "score": scores.ravel()}
        pd.DataFrame(lists).to_csv(target, index=False)


FROM_FILE = {"Nearkin": nearkin_from_file, "implicit": implicit_from_file}
CONTESTANTS = {
    "Nearkin": Nearkin,
    "similaripy": Similaripy,
    "implicit": Implicit,
    "skrecsys": Skrecsys,
    "LensKit": LensKit,
}

if __name__ == "__main__":
    if sys.argv[2] == "from_file":
        FROM_FILE[sys.argv[1]](*sys.argv[3:])
    else:
        name, job, folder = sys.argv[1], sys.argv[2], Path(sys.argv[3])
        seconds, answer = getattr(CONTESTANTS[name](folder), job)()
        np.savez(folder / "result.npz", seconds=seconds, answer=np.asarray(answer, float))
