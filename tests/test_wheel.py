"""The built wheel, outside the checkout."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import pandas as pd
import pytest

from parcus.encoding.names import MINILM

ROOT = Path(__file__).parents[1]


@pytest.fixture(scope="module")
def run(tmp_path_factory):
    """Runs a command that sees the wheel's parcus, and this environment's other packages."""
    place = tmp_path_factory.mktemp("wheel")
    unwanted = shutil.ignore_patterns(".*", "build", "*.egg-info", "reruns", "site-packages")
    shutil.copytree(ROOT, place / "source", ignore=unwanted)
    subprocess.run([sys.executable, "-m", "build", "-o", place, place / "source"], check=True)
    install = ["pip", "install", "--no-deps", "--target", place / "site", *place.glob("*.whl")]
    subprocess.run([sys.executable, "-m", *install], check=True)
    shutil.rmtree(place / "source")
    environment = os.environ | {"PYTHONPATH": str(place / "site"), "PARCUS_OUTPUT": ""}

    def run(folder, program, *arguments):
        start = [place / "site/bin/parcus"] if program == "parcus" else [program]
        command = [sys.executable, *start, *arguments]
        done = subprocess.run(command, cwd=folder, env=environment, capture_output=True, text=True)
        assert done.returncode == 0, done.stderr
        return done.stdout + done.stderr

    assert str(place) in run(place, "-c", "import parcus; print(parcus.__file__)")
    return run


def table_3(run, folder, *arguments):
    run(folder, "-m", "papermill", "notebooks/03_table_3.ipynb", "out.ipynb", *arguments)


def test_init_gives_the_clones_table_3(run, tmp_path):
    run(tmp_path, "parcus", "init", ".")
    (tmp_path / "reports/table3.md").unlink()
    table_3(run, tmp_path)
    assert (tmp_path / "reports/table3.md").read_text() == (ROOT / "reports/table3.md").read_text()


def test_init_keeps_a_changed_file(run, tmp_path):
    run(tmp_path, "parcus", "init", "work")
    (tmp_path / "work/params/quick.yaml").write_text("splits: 1")
    (tmp_path / "work/params/cpu.yaml").unlink()
    said = run(tmp_path, "parcus", "init", "work")
    assert "Kept your params/quick.yaml" in said and (tmp_path / "work/params/cpu.yaml").exists()
    assert (tmp_path / "work/params/quick.yaml").read_text() == "splits: 1"


def test_a_slice_retrains_on_the_real_data(benchmark_data, run, tmp_path):
    run(tmp_path, "parcus", "init", ".")
    quick = (tmp_path / "params/quick.yaml").read_text()
    (tmp_path / "small.yaml").write_text(f"{quick}encoder: {MINILM}\n")  # BERT would take minutes
    table_3(run, tmp_path, "-f", "small.yaml")
    table = pd.read_csv(tmp_path / "reruns/slice/table3.csv").set_index("model")
    assert table.n_splits["parcus"] == 3 and table["mean"]["parcus"] > table["mean"]["nbow"]


def test_without_init_a_study_says_where_it_looked(run, tmp_path):
    script = "from parcus.experiments.study import Study; Study('spouse', 'parcus').rows()"
    said = run(tmp_path, "-c", script)
    assert str(tmp_path / "reports") in said and "parcus init" in said
