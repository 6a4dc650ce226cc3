"""`nearkin fit`."""

from pathlib import Path

from nearkin.cli.destination import check_output, tidy_if_terminated
from nearkin.cli.feedback import notice
from nearkin.cli.options import ModelChoice
from nearkin.cli.reading import Reading
from nearkin.cli.source import open_source
from nearkin.text import counted


def run(
    data: list[str],
    /,
    *,
    output: Path,
    reading: Reading = Reading(),
    choice: ModelChoice = ModelChoice(),
) -> None:
    """Fit a model and save it.

    Parameters
    ----------
    data
        Ratings or events, or a store.
    output
        Where to save the model, such as shop.nearkin.
    """
    check_output(output, *reading.files(data), choice.settings)
    model = open_source(data, reading, choice).model
    with tidy_if_terminated():
        model.save(output)
    sizes = counted(model.data.n_users, "user"), counted(model.data.n_items, "item")
    notice(f"Saved a model of {' and '.join(sizes)} to {output}.")
