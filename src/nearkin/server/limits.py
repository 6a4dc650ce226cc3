"""The sizes past which a request is refused."""

BODY_BYTES = 4 << 20
BATCH_ROWS = 10_000  # Rows of a write, lines of a history, items of a filter.
N = 1_000
N_WITH_WHY = 100
SEARCH_LENGTH = 200
CATEGORIES = 100
FEWEST_PEOPLE = 3  # No detail of a reason rests on fewer.
