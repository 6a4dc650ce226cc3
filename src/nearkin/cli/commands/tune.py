"""`nearkin tune`."""

from pathlib import Path
from typing import Annotated

from cyclopts import Parameter

from nearkin.cli.feedback import notice
from nearkin.cli.options import Format
from nearkin.cli.output import say, show
from nearkin.cli.reading import Reading
from nearkin.cli.testing import ReportFile, Testing, check_outputs


def run(
    data: list[str],
    /,
    *,
    output: Path | None = None,
    seconds: Annotated[float, Parameter(metavar="N")] = 60,
    trials: Annotated[int | None, Parameter(metavar="N")] = None,
    objective: Annotated[str, Parameter(metavar="NAME")] = "ndcg",
    report: ReportFile = None,
    format: Format = "table",
    threads: Annotated[int | None, Parameter(metavar="N")] = None,
    testing: Testing = Testing(),
    reading: Reading = Reading(),
) -> None:
    """Search for the best settings, and judge them on data that the search never saw.

    Parameters
    ----------
    data
        A file of ratings or purchases.
    output
        Where to save the settings for --settings, such as settings.toml.
    seconds
        How long to search.
    trials
        Also stop after so many trials, which makes a run repeatable.
    objective
        What to tune lists for: ndcg, precision, recall, map, mrr or hit_rate.
    threads
        Threads to use. Default: all cores.
    """
    check_outputs([output, report], [*reading.files(data), testing.test])
    rows = reading.read(data)
    from nearkin.evaluation.evaluation import require_report
    from nearkin.tuning.tuning import tune

    if report:
        require_report()
    options = testing.keywords(reading, rows)
    result = tune(rows, seconds, trials=trials, objective=objective, threads=threads, **options)
    if output:
        result.save(output)
    if format == "table":
        say(str(result))
    else:
        show(result.evaluation.to_frame(), format)
        notice(result.verdict)
    if output:
        notice(f"Saved {output}. Use it with --settings.")
    if report:
        result.save_html(report)
        notice(f"Saved {report}.")
