import numpy as np

DAY = 86400


def rows(**users):
    return [(user, item, r) for user, ratings in users.items() for item, r in ratings.items()]


FIVE = rows(
    Alice={"A": 5, "B": 3, "C": 4, "E": 1},
    Bob={"A": 4, "C": 5, "D": 4, "E": 2},
    Carol={"B": 1, "C": 2, "D": 4, "E": 5},
    Dave={"A": 5, "B": 4, "C": 4, "D": 3},
    Eve={"A": 1, "B": 2, "D": 5, "E": 4},
)


def two_tastes(n_users=80, n_items=40, seed=0):
    """Timed ratings in which even users like even items, and odd users odd ones."""
    random, found = np.random.default_rng(seed), []
    for user in range(n_users):
        for item in random.choice(n_items, random.integers(6, 16), replace=False).tolist():
            rating = random.integers(4, 6) if (user + item) % 2 == 0 else random.integers(1, 3)
            time = 1.7e9 + random.integers(100 * DAY)
            found.append((f"person{user}", f"i{item}", float(rating), float(time)))
    return found


def messy_events():
    """`two_tastes` as a shop would log it: likes are purchases, among views, carts and noise."""
    found = []
    for at, (user, item, rating, time) in enumerate(two_tastes()):
        event = "purchase" if rating > 3 else "view" if at % 3 else "cart"
        line = {"user": user, "item": item, "quantity": 1, "time": time, "event": event}
        found.append(line | {"time": None} if at % 17 == 0 else line)
        if at % 11 == 0:
            found.append(line | {"user": None, "time": None if at % 2 else time})
        if at % 13 == 0:
            found.append(line | {"time": time + DAY})
        if at % 19 == 0 and event == "purchase":
            found.append(line | {"time": time + 2 * DAY, "quantity": -1})
    return found


def catalog(n_items=40):
    import polars as pl

    numbers = range(n_items)
    return pl.DataFrame(
        {
            "item": [f"i{n}" for n in numbers],
            "title": [f"Title {n}" for n in numbers],
            "categories": ["Low|All" if n < 20 else "High|All" for n in numbers],
            "available": [n != 4 for n in numbers],
        }
    )
