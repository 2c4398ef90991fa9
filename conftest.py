import os
import tempfile


def pytest_configure(config):
    # Notebooks under test write their figures and tables here, not over the committed ones.
    folder = tempfile.TemporaryDirectory()
    config.add_cleanup(folder.cleanup)
    os.environ["PARCUS_OUTPUT"] = folder.name
    os.environ["HF_HUB_DISABLE_PROGRESS_BARS"] = "1"
    os.environ["HF_HUB_VERBOSITY"] = "error"
    # A bar that appears after some seconds would make a notebook's outputs turn on the machine.
    os.environ["TQDM_MININTERVAL"] = "3600"
