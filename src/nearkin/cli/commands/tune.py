"""`nearkin tune`."""

from dataclasses import dataclass
from pathlib import Path
from typing import Annotated

from cyclopts import Group, Parameter

from nearkin.cli.feedback import notice
from nearkin.cli.options import Format
from nearkin.cli.output import say, show
from nearkin.cli.reading import Reading
from nearkin.cli.testing import ReportFile, Testing, check_outputs, flags_of, given
from nearkin.tuning.options import SearchOptions


@Parameter(name="*", group=Group("Searching", sort_key=0))
@dataclass(frozen=True, kw_only=True)
class SearchFlags(flags_of(SearchOptions)):  # type: ignore[misc]
    """How long to search, and for what."""


def run(
    data: list[str],
    /,
    *,
    output: Path | None = None,
    report: ReportFile = None,
    format: Format = "table",
    threads: Annotated[int | None, Parameter(metavar="N")] = None,
    search: SearchFlags = SearchFlags(),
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
    result = tune(rows, threads=threads, **given(search), **options)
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
