"""`nearkin evaluate`."""

from typing import Annotated

from cyclopts import Parameter

from nearkin.cli.feedback import notice
from nearkin.cli.options import Format, ModelChoice
from nearkin.cli.output import say, show
from nearkin.cli.reading import Reading
from nearkin.cli.testing import ReportFile, Testing, check_outputs


def run(
    data: list[str],
    /,
    *,
    report: ReportFile = None,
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
    check_outputs([report], [*reading.files(data), testing.test, choice.settings])
    models = [choice.unfitted()]
    from nearkin.evaluation import tables
    from nearkin.evaluation.evaluation import evaluate, require_report
    from nearkin.evaluation.sweep import KS, checked_ks
    from nearkin.models import from_settings

    values = checked_ks(ks or KS, models[0]) if sweep or ks else []
    for name in compare or ():
        models.append(from_settings(name if name.endswith(".toml") else {"model": name}))
    if report:
        require_report()
    rows = reading.read(data)
    result = evaluate(rows, models, threads=choice.threads, **testing.keywords(reading, rows))
    swept = result.sweep_k(values) if sweep or ks else None
    if format == "table":
        say(str(result))
        if swept is not None:
            say(f"\n{tables.sweep(swept, result.experiment)}")
    else:
        show(result.to_frame() if swept is None else swept, format)
        notice("\n".join([*result.notes, result.verdict]))
    if report:
        result.save_html(report, swept)
        notice(f"Saved {report}.")
