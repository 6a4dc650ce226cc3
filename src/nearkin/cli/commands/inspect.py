"""`nearkin inspect`."""

from nearkin.cli.options import Format
from nearkin.cli.output import say, show
from nearkin.cli.reading import Reading
from nearkin.text import printable

_WIDEST = 24  # A longer name pushes its own line out, and no other.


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
    found = sections(read)
    width = min(max(len(name) for section in found.values() for name in section), _WIDEST)
    for at, (heading, section) in enumerate(found.items()):
        say("\n" * bool(at) + heading, style="bold")
        say("\n".join(printable(f"  {name:{width}}  {text}") for name, text in section.items()))
