"""The datasets, by the names that notebooks and run rows use."""

from parcus.data.benchmark import Benchmark
from parcus.data.intents import BANKING77, CLINC150, NLUPP_BANKING, NLUPP_HOTELS
from parcus.data.movies import MOVIES
from parcus.data.sample import SAMPLE
from parcus.data.social import HATEXPLAIN, TWEETS
from parcus.data.spouse import SPOUSE
from parcus.data.unequal import UNEQUAL

DATASETS: dict[str, Benchmark] = {
    "spouse": SPOUSE,
    "movies": MOVIES,
    "tweets": TWEETS,
    "hatexplain": HATEXPLAIN,
    "banking77": BANKING77,
    "clinc150": CLINC150,
    "nlupp-banking": NLUPP_BANKING,
    "nlupp-hotels": NLUPP_HOTELS,
    "sample": SAMPLE,
    **UNEQUAL,
}
BUILT_IN = frozenset(DATASETS.values())  # before any user adds to them
