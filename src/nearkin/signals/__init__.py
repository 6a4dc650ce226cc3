"""The signals whose weighted sum is a list's score."""

from nearkin.signals.alike import Alike
from nearkin.signals.base import Signal
from nearkin.signals.factors import BroadTastes
from nearkin.signals.follows import Follows
from nearkin.signals.learned import LearnedWeights
from nearkin.signals.own import Own
from nearkin.signals.votes import UserVotes

# Those that the default model tries, beside popularity.
BUILT_IN: tuple[type[Signal], ...] = (
    LearnedWeights,
    UserVotes,
    BroadTastes,
    Follows,
    Own,
    Alike,
)
