"""`nearkin configure`."""

from typing import Annotated

from cyclopts import Parameter

from nearkin.cli.feedback import announce_compiling
from nearkin.cli.options import ModelChoice
from nearkin.cli.output import say


def run(
    *,
    store: str,
    scale: Annotated[tuple[float, float] | None, Parameter(metavar="LOW HIGH")] = None,
    choice: ModelChoice = ModelChoice(),
) -> None:
    """Show a store's settings, after making any changes that the options ask for.

    Parameters
    ----------
    store
        The store, such as shop.db or a postgresql:// URL.
    scale
        A new lowest and highest rating.
    """
    announce_compiling()
    from nearkin import live
    from nearkin.models import from_settings
    from nearkin.store.store import Store
    from nearkin.store.writes import Configure

    if scale is not None:
        with Store(store) as opened:
            opened.write(Configure(scale=scale))
    if choice.spec():
        live.open(
            store, model=choice.unfitted(), refresh_every=None, threads=choice.threads
        ).close()
    with Store(store, read_only=True) as opened:
        profile = opened.contents.profile
    say(f"kind:  {profile.kind}")
    if profile.scale:
        say(f"scale: {profile.scale[0]:g} to {profile.scale[1]:g}")
    say(f"model: {from_settings(profile.settings)!r}")
