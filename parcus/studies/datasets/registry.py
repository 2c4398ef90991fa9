"""The classifier's benchmarks by name. `DATASETS` includes them."""

from parcus.data.benchmark import Benchmark
from parcus.studies.datasets.intents import BANKING77, CLINC150, NLUPP_BANKING, NLUPP_HOTELS
from parcus.studies.datasets.social import HATEXPLAIN, TWEETS
from parcus.studies.datasets.unequal import UNEQUAL

BENCHMARKS: dict[str, Benchmark] = {
    "tweets": TWEETS,
    "hatexplain": HATEXPLAIN,
    "banking77": BANKING77,
    "clinc150": CLINC150,
    "nlupp-banking": NLUPP_BANKING,
    "nlupp-hotels": NLUPP_HOTELS,
    **UNEQUAL,
}
