"""The datasets, by the names that notebooks and run rows use."""

from parcus.data.benchmark import Benchmark
from parcus.data.movies import MOVIES
from parcus.data.sample import SAMPLE
from parcus.data.social import HATEXPLAIN, TWEETS
from parcus.data.spouse import SPOUSE

DATASETS: dict[str, Benchmark] = {
    "spouse": SPOUSE,
    "movies": MOVIES,
    "tweets": TWEETS,
    "hatexplain": HATEXPLAIN,
    "sample": SAMPLE,
}
