"""The demo's synthetic data: invented films, rated by generated users."""

from itertools import product

import numpy as np
import polars as pl

from nearkin.data import Data, read_catalog
from nearkin.data.synthetic import as_data, plant

_USERS, _RATINGS, _SEED = 800, 20_000, 7

# A genre is a taste group. Its titles join each of its openings to each of its endings.
_GENRES = {
    "Science Fiction": (
        "Signal from|Last Shuttle to|The Engines of|Midnight on|Exiles of|The Long Orbit of",
        "Kepler Station|the Ninth Moon|Cinder Colony|Tau Meridian|the Glass Planet",
    ),
    "Mystery": (
        "The Widow of|A Death at|The Cipher of|No Witness at|The Lodger at|Three Keys to",
        "Harrow Quay|Pellam House|Gallows Lane|the Marlin Hotel|Crowfoot Abbey",
    ),
    "Romance": (
        "Letters from|One Summer in|A Waltz in|Meet Me in|The Florist of|Slow Train to",
        "Valmarina|Linden Square|Port Amelie|Juniper Bay|the Old Orchard",
    ),
    "Comedy": (
        "Nobody Invited|How to Lose|Honeymoon with|Don't Promote|Babysitting|A Vote for",
        "Uncle Mort|the Dentist|the Other Kevin|My Landlord|the Mayor's Goat",
    ),
    "Horror": (
        "Whispers in|What Waits in|Never Enter|The Thing Beneath|Teeth in|A Knock from",
        "the Root Cellar|Hollow Mire|the East Ward|Blackthorn Mill|the Salt Mine",
    ),
    "Fantasy": (
        "The Crown of|The Last Dragon of|Heir to|The Mapmaker of|A Spell for|The Gates of",
        "Emberfell|the Sunken Realm|Thistlemark|the Winter Court|Old Varrow",
    ),
    "Western": (
        "Showdown at|The Marshal of|Six Riders to|Dust over|The Road to|Sundown at",
        "Mule Creek|Tinpan Gulch|Fort Sorrow|Rattler Pass|Dry Fork",
    ),
    "Documentary": (
        "The Secret Life of|A Year with|In Search of|Listening to|The Age of|Counting",
        "Glaciers|Urban Foxes|Lighthouses|Wild Yeast|Desert Bees",
    ),
}


def demo_data() -> Data:
    """Synthetic ratings from 1 to 5 of 240 invented films, with titles, categories and times.

    Users and films are numbered from 1. Every call gives the same data.
    """
    random, genres = np.random.default_rng(_SEED), list(_GENRES)
    shelves = [
        random.permutation([" ".join(p) for p in product(*(w.split("|") for w in words))]).tolist()
        for words in _GENRES.values()
    ]
    n_items = sum(map(len, shelves))
    planted = plant(_USERS, n_items, _RATINGS, len(genres), rated=True, timed=True, seed=_SEED)
    films = {
        "item": range(1, n_items + 1),
        "title": [shelves[group].pop() for group in planted.item_groups],
        "categories": [genres[group] for group in planted.item_groups],
    }
    return as_data(planted, catalog=read_catalog(pl.DataFrame(films)))
