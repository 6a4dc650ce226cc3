"""`nearkin fit`."""

from pathlib import Path

from nearkin.cli.feedback import notice
from nearkin.cli.options import ModelChoice, Reading


def run(
    data: Path,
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
        A file of ratings or purchases.
    output
        Where to save the model, such as shop.nearkin.
    """
    choice.unfitted().fit(reading.read(data)).save(output)
    notice(f"Saved {output}.")
