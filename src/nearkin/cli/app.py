"""The table of commands, and how a run starts and ends."""

import sys
from collections.abc import Sequence

from cyclopts import App, CycloptsError, Parameter

from nearkin import __version__
from nearkin.cli.feedback import notice, showing_work
from nearkin.cli.interrupts import INTERRUPTED
from nearkin.errors import NearkinError

# Command NAME is the function `run` of commands/NAME.py (import_.py for import), loaded when it is
# called. Such a module imports the library inside `run`, which keeps its --help quick.
COMMANDS = {
    "demo": "See Nearkin at work on a small synthetic catalog.",
    "inspect": "Show how a data file is read, and what it holds.",
    "recommend": "List items for a user, for a history, or for everyone.",
    "predict": "Predict ratings.",
    "similar": "List similar items or users.",
    "fit": "Fit a model and save it.",
    "evaluate": "Judge a model on held-back data, beside the baselines.",
    "tune": "Search for the best settings, and save them.",
    "import": "Add a data file to a store.",
    "export": "Write out a store's interactions or catalog.",
    "serve": "Serve recommendations over HTTP, with a web page.",
    "backup": "Back up a store, even while it is served.",
    "restore": "Put a backup in a store's place.",
    "copy": "Copy a store to PostgreSQL, or back to a file.",
    "configure": "Show or change a store's model and scale.",
    "compile": "Compile every kernel ahead of time, as for an image.",
}

BAD_INPUT = 2
PIPE_CLOSED = 141  # As a shell reports SIGPIPE.


def build() -> App:
    app = App(
        name="nearkin",
        help="Recommendations with reasons, from similar users and similar items.",
        version=__version__,
        help_format="plaintext",
        default_parameter=Parameter(negative=(), json_list=False, json_dict=False),
        print_error=False,
        exit_on_error=False,
        suppress_keyboard_interrupt=False,
        result_action="return_value",
    )
    for place, (name, summary) in enumerate(COMMANDS.items()):
        module = "import_" if name == "import" else name
        app.command(f"nearkin.cli.commands.{module}:run", name=name, help=summary, sort_key=place)
    return app


def main(arguments: Sequence[str] | None = None) -> int:
    """Run the command and return its exit status."""
    try:
        with showing_work():
            status = build()(sys.argv[1:] if arguments is None else arguments)
        sys.stdout.flush()
    except BrokenPipeError:
        return PIPE_CLOSED
    except (NearkinError, CycloptsError, OSError) as error:
        notice(f"Error: {error}", style="red")
        return BAD_INPUT
    except KeyboardInterrupt:
        notice("Stopped.")
        return INTERRUPTED
    except MemoryError:
        notice("Error: There is not enough memory for this job.", style="red")
        return BAD_INPUT
    return int(status or 0)
