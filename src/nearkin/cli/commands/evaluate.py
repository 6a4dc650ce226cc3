"""`nearkin evaluate`."""

from pathlib import Path
from typing import Annotated

from cyclopts import Parameter

from nearkin.cli.feedback import notice
from nearkin.cli.options import Format, ModelChoice
from nearkin.cli.output import say, show
from nearkin.cli.reading import Reading
from nearkin.cli.testing import Report, Testing, check_outputs


def run(
    data: Path,
    /,
    *,
    report: Report = None,
    compare: Annotated[list[str] | None, Parameter(consume_multiple=True, metavar="MODEL")] = None,
    sweep: bool = False,
    ks: Annotated[list[int] | None, Parameter(consume_multiple=True, metavar="K")] = None,
    format: Format = "table",
    testing: Testing = Testing(),
    reading: Reading = Reading(),
    choice: ModelChoice = ModelChoice(),
) -> None:
    """Judge a model on held-back data, beside the baselines.

    Parameters
    ----------
    data
        A file of ratings or purchases.
    compare
        More models to judge: names such as item or ease, or settings files ending in .toml.
    sweep
        Also show coverage, accuracy, diversity and cost as k changes.
    ks
        The values of k to sweep. This implies --sweep.
    """
    check_outputs([report], [data, testing.test, reading.items, choice.settings])
    models = [choice.unfitted()]
    from nearkin.evaluation import evaluate, tables
    from nearkin.evaluation.evaluation import require_report
    from nearkin.evaluation.sweep import KS, checked_ks
    from nearkin.models import from_settings

    values = checked_ks(ks or KS, models[0].spec()) if sweep or ks else []
    for name in compare or ():
        models.append(from_settings(name if name.endswith(".toml") else {"model": name}))
    if report:
        require_report()
    rows = reading.read(data)
    result = evaluate(rows, models, threads=choice.threads, **testing.given(reading, rows))
    swept = result.sweep_k(values) if sweep or ks else None
    if format == "table":
        say(str(result) + ("" if swept is None else f"\n\n{tables.sweep(swept)}"))
    else:
        show(result.to_frame() if swept is None else swept, format)
        notice(result.verdict)
    if report:
        result.save_html(report, swept)
        notice(f"Saved {report}.")
