"""The datasets, by the names that notebooks and run rows use."""

from parcus._utils import hooks
from parcus._utils.registry import Registry
from parcus.data.benchmark import Benchmark
from parcus.data.movies import MOVIES
from parcus.data.sample import SAMPLE
from parcus.data.spouse import SPOUSE

DATASETS: Registry[Benchmark] = Registry(
    {"spouse": SPOUSE, "movies": MOVIES, "sample": SAMPLE}, hooks.study_datasets
)
