"""The sizes and times past which a request is refused."""

BODY_BYTES = 4 << 20
BATCH_ROWS = 10_000  # Rows of a write, lines of a history, items of a rule.
N = 1_000
N_WITH_WHY = 100
SEARCH_LENGTH = 200
CATEGORIES = 100
FEWEST_PEOPLE = 3  # No reason, and nothing that the list key sees, rests on fewer.
FEWEST_BASKETS = 3  # Of bought-together, unless `min_support` says otherwise.
CATCH_UP_SECONDS = 5.0  # For the write that `min_version` names.
TOKEN_SECONDS = 30 * 86_400
