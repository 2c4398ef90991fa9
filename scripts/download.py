"""Downloads every benchmark file, into PARCUS_DATA if that is set and otherwise into the cache."""

import os
from pathlib import Path

from parcus._utils.files import cache_dir
from parcus.data import downloads
from parcus.studies.datasets import sources

if __name__ == "__main__":
    folder = Path(os.environ.get("PARCUS_DATA") or cache_dir() / "data")
    for name, source in (downloads.SOURCES | sources.SOURCES).items():
        print(downloads.download(source, folder / name))
