"""The demo's synthetic data: invented films, rated by generated users."""

import numpy as np
import polars as pl

from nearkin.data import Catalog, Data
from nearkin.datasets.synthetic import as_data, plant

_USERS, _RATINGS, _SEED = 1000, 16_000, 7

# A genre is a taste group.
_GENRES = {
    "Science Fiction": (
        "Signal from Tau Meridian|Last Shuttle Home|The Glass Orbit|Cinder Colony|Nine Moons Down|"
        "Cold Sleep Protocol|The Helium War|Android Winter|Beyond the Oort Gate|Gravity Thieves|"
        "A Colder Sun|The Tenth Clone|Starlag|Rust on Titan|Tomorrow Twice|The Quiet Reactor|"
        "Parallax Nine|Letters to Andromeda|Zero Hour on Ceres|The Memory Engine"
    ),
    "Mystery": (
        "The Widow of Harrow Quay|No Witness at Pellam House|Three Keys for the Judge|"
        "The Marlin Hotel Affair|A Death in the Library Car|The Left-Handed Alibi|"
        "Inspector Voss Retires|Poison for Beginners|The Ninth Juror's Secret|Fog on Gallows Lane|"
        "The Stolen Minute|Who Rang the Abbey Bell?|A Corpse at the Regatta|"
        "The Forger's Last Page|Cipher in Blue Ink|The Lodger Never Left|One Glove Missing|"
        "Midnight Inquest|The Locked Greenhouse|Case of the Silent Parrot"
    ),
    "Romance": (
        "One Summer in Valmarina|A Waltz for Two Strangers|Meet Me at Linden Square|"
        "The Florist's Promise|Slow Train to Port Amelie|Yours Until Tuesday|"
        "Love in the Off Season|The Second First Date|Postcards from Juniper Bay|Two Umbrellas|"
        "A Kiss Before the Ferry|The Borrowed Wedding|Almost Lisbon|Hearts on Layaway|"
        "The Baker and the Baroness|Dancing After Closing Time|Every Other Sunday|"
        "An Orchard for Clara|Moonlight, Table Six|If You Stay Till Spring"
    ),
    "Comedy": (
        "Nobody Invited Uncle Mort|Don't Promote the Intern|The Mayor's Goat|"
        "Honeymoon with My Landlord|The Other Kevin|Dentists on Vacation|How to Lose a Piano|"
        "Grandma Robs a Bank|Worst Man|Office of Lost Trousers|Two Left Feet in Vegas|"
        "The Great Cheese Swindle|Babysitting the Boss|Accidentally King|Road Trip in Reverse|"
        "My Roommate the Mime|Fired Again|A Llama for Christmas|Substitute Astronaut|"
        "The Neighbors' Trampoline"
    ),
    "Horror": (
        "Whispers in the Root Cellar|Teeth in Hollow Mire|The East Ward|"
        "Never Answer the Third Knock|Blackthorn Mill|It Sleeps in the Salt Mine|"
        "The Drowned Choir|Night of the Scarecrows' Feast|Skin of the House|"
        "Don't Count the Stairs|The Pale Tenant|Attic Light|What the Well Remembers|Bone Lullaby|"
        "The Hungry Wallpaper|Thirteen Candles Out|Static After Dark|The Doll Hospital|"
        "Something Under the Ice Rink|Harvest of Moths"
    ),
    "Fantasy": (
        "The Crown of Emberfell|Last Dragon of the Marsh|Heir to the Sunken Realm|"
        "The Mapmaker's Spell|Gates of Thistlemark|A Witch in the Winter Court|The Griffin's Debt|"
        "Sword of Seven Rivers|The Clockwork Wizard|Giants of Old Varrow|The Goblin Treaty|"
        "Song of the Stone Queen|A Cloak of Ravens|The Apprentice's Moon|Kingdom in a Bottle|"
        "The Unicorn Poacher|Runes at Dawn|The Troll Bridge Toll|Oath of the Elder Oak|"
        "Phoenix Feather Road"
    ),
    "Western": (
        "Showdown at Mule Creek|The Marshal of Tinpan Gulch|Six Riders to Fort Sorrow|"
        "Dust over Rattler Pass|Sundown at Dry Fork|A Saddle for the Preacher|"
        "The Last Stage to Yucca|Barbed Wire County|Two Bullets and a Bible|"
        "The Cattle Queen's Revenge|Outlaw's Wages|Hang the Tin Star|Red Mesa Rising|"
        "The Lonesome Spur|Gold Fever Canyon|No Water Till Laredo|The Gunsmith's Daughter|"
        "Posse of One|Coyote Justice|Tracks Across the Badlands"
    ),
    "Documentary": (
        "A Year with Urban Foxes|The Secret Life of Wild Yeast|Listening to Glaciers|"
        "Keepers of the Lighthouse|Desert Bees|The Age of Concrete|Counting Whales|"
        "Inside the Seed Vault|Paper: A Biography|The Last Typewriter Shop|Rivers Seen from Above|"
        "Salt and Empire|Night Shift at the Observatory|How Bridges Stand|"
        "The Long Walk of the Caribou|Ten Thousand Kinds of Rice|Mapping the Deep|"
        "Voices of the Tundra|The Violin Forest|Where Containers Go"
    ),
}


def demo_data() -> Data:
    """Synthetic ratings from 1 to 5 of 160 invented films, with times and a catalog.

    Films have a title, a category, a year and a price. Users and films are numbered from 1.
    Every call gives the same data.
    """
    random, genres = np.random.default_rng(_SEED), list(_GENRES)
    shelves = [random.permutation(titles.split("|")).tolist() for titles in _GENRES.values()]
    n_items = sum(map(len, shelves))
    planted = plant(_USERS, n_items, _RATINGS, len(genres), rated=True, timed=True, seed=_SEED)
    films = {
        "item": range(1, n_items + 1),
        "title": [shelves[group].pop() for group in planted.item_groups],
        "categories": [genres[group] for group in planted.item_groups],
        "year": random.integers(1970, 2025, n_items),
        "price": random.choice([2.99, 4.99, 7.99, 9.99, 14.99], n_items),
    }
    return as_data(planted, catalog=Catalog(pl.DataFrame(films)))
