"""`nearkin inspect`."""

from nearkin.cli.options import Format
from nearkin.cli.output import say, show
from nearkin.cli.reading import Reading
from nearkin.text import printable

_WIDTHS = 24, 44  # The least and the most room for a name.


def run(data: list[str], /, *, format: Format = "table", reading: Reading = Reading()) -> None:
    """Show how data are read, and what they hold.

    Parameters
    ----------
    data
        Files or folders of ratings or events, or a database's URL with --query.
    """
    import polars as pl

    from nearkin.io.inspection import facts, sections

    read = reading.read(data)
    if format != "table":
        show(pl.DataFrame([facts(read)]), format)
        return
    for at, (heading, section) in enumerate(sections(read).items()):
        width = min(max(_WIDTHS[0], *map(len, section)), _WIDTHS[1])
        say("\n" * bool(at) + heading, style="bold")
        say("\n".join(printable(f"  {name:{width}}  {text}") for name, text in section.items()))
