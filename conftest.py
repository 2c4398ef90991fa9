"""Settings for checking the notebooks with nbval. `parcus init` copies this file."""

import os
import tempfile


def pytest_configure(config):
    # Notebooks under test write their figures and tables here, not over the published ones.
    folder = tempfile.TemporaryDirectory()
    config.add_cleanup(folder.cleanup)
    os.environ["PARCUS_OUTPUT"] = folder.name
    # Stale rows then fail with their cause, and not with a long difference of outputs.
    os.environ["PARCUS_REQUIRE_CURRENT_ROWS"] = "1"
    # Progress bars would make a notebook's outputs depend on the machine's speed.
    os.environ["HF_HUB_DISABLE_PROGRESS_BARS"] = "1"
    os.environ["HF_HUB_VERBOSITY"] = "error"
    os.environ["TQDM_MININTERVAL"] = "3600"
