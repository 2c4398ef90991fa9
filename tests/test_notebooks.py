"""The notebooks as batch jobs. nbval checks them as they are committed."""

import re
import subprocess
import sys
from pathlib import Path

import nbformat
import pandas as pd
import pytest
import yaml

from parcus import ParcusClassifier
from parcus._utils.project import init
from parcus.data.sample import SAMPLE_FILE
from parcus.experiments.registry import TABLE_3
from parcus.experiments.study import Study

ROOT = Path(__file__).parents[1]
NOTEBOOKS = sorted((ROOT / "notebooks").glob("*.ipynb"))

VARIANTS = """
from dataclasses import replace
from parcus.experiments.registry import MODELS
from parcus.models.parcus import Parcus

class Hinge(Parcus):
    def gate(self, similarity):
        return similarity.clamp(min=0) ** self.a.log()

MODELS["parcus-hinge"] = replace(MODELS["parcus"], model=Hinge).vary(epochs=(5,), l1=(0.01,))
"""


def papermill(number, folder, **parameters):
    command = [sys.executable, "-m", "papermill", NOTEBOOKS[number], "out.ipynb"]
    command += [str(x) for name, value in parameters.items() for x in ("-p", name, value)]
    return subprocess.run(command, cwd=folder, capture_output=True, text=True)


def code_cells(path):
    return [cell for cell in nbformat.read(path, 4).cells if cell.cell_type == "code"]


@pytest.mark.parametrize("path", NOTEBOOKS, ids=lambda path: path.stem)
def test_it_is_stored_executed_and_quiet(path):
    cells = code_cells(path)
    assert "parameters" in cells[0].metadata.tags
    assert [cell.execution_count for cell in cells] == list(range(1, len(cells) + 1))
    assert not any(x.output_type in ("stream", "error") for cell in cells for x in cell.outputs)


@pytest.mark.parametrize("path", sorted(ROOT.glob("params/*.yaml")), ids=lambda path: path.stem)
def test_a_parameter_file_names_runs_in_a_folder_of_its_own(path):
    defaults, given = {}, yaml.safe_load(path.read_text())
    exec(code_cells(NOTEBOOKS[3])[0].source, defaults)
    assert set(given) <= set(defaults)
    study = Study.from_parameters(defaults | {"models": list(TABLE_3)} | given)
    assert study.train and study.runs() and study.results_dir != ROOT / "reports"


@pytest.mark.parametrize("number", [0, 2, 3, 4, 5, 6, 7, 8, 9, 11, 13])
@pytest.mark.filterwarnings("ignore:Found no row")
def test_without_rows_it_says_not_run(number, tmp_path, capsys):
    defaults, *cells = (cell.source for cell in code_cells(NOTEBOOKS[number]))
    stored = [cell for cell in cells if not re.search(r"\bwhy\b", cell)]
    exec("\n".join([defaults, f"results_dir = {str(tmp_path)!r}", *stored]), {})
    shown = capsys.readouterr().out
    assert "not run" in shown and not re.search(r"\bnan\b", shown)


def test_a_rerun_of_table_3_stays_in_its_folder(tmp_path, tiny):
    names = {"datasets": "sample", "models": "nbow,bow-logreg", "train_sizes": "6,10", "splits": 2}
    done = papermill(3, tmp_path, **names, train="true", encoder=tiny, results_dir="mine")
    assert done.returncode == 0, done.stderr
    assert pd.read_csv(tmp_path / "mine/table3.csv").n_splits.tolist() == [2] * 4
    assert (tmp_path / "mine/figures/table3_learning_curves.png").exists()


@pytest.mark.parametrize("number", [3, 4, 5])
def test_the_papers_results_on_a_file_of_ones_own(number, tmp_path, tiny, three_classes):
    asked = {"datasets": three_classes.name, "splits": 1, "encoder": tiny, "results_dir": "mine"}
    asked |= {"protocol": "cpu"}
    asked |= {"models": "parcus,nbow,svm-rationales,regexp"} if number == 3 else {}
    done = papermill(number, tmp_path, train="true", **asked)
    assert done.returncode == 0, done.stderr
    cells = nbformat.read(tmp_path / "out.ipynb", 4).cells
    outputs = [x.get("data", {}) for cell in cells for x in cell.get("outputs", [])]
    prose = [cell.source for cell in cells if cell.cell_type == "markdown"]
    shown = " ".join(prose + [output.get("text/plain", "") for output in outputs])
    assert "the score is accuracy" in shown
    assert not re.search(r"SPOUSE|MovieReview|marri|\bF1\b|\*\*not run|†|\bnan\b", shown)
    assert any((tmp_path / "mine/figures").glob("*.png"))


@pytest.mark.parametrize("number", [3, 4, 5])
def test_a_variant_in_ones_own_file(number, tmp_path, tiny):
    (tmp_path / "variants.py").write_text(VARIANTS)
    asked = {"datasets": "sample", "splits": 1, "encoder": tiny, "results_dir": "mine"}
    asked |= {"models": "parcus-hinge", "train_sizes": 10} if number == 3 else {}
    asked |= {"model": "parcus-hinge", "train_size": 10} if number > 3 else {}
    done = papermill(number, tmp_path, train="true", variants_file="variants.py", **asked)
    assert done.returncode == 0, done.stderr
    assert len([*(tmp_path / "mine/runs/sample").glob("parcus-hinge*/*.json")]) == 1
    assert any((tmp_path / "mine/figures").glob("*.png"))


@pytest.fixture
def project(tmp_path, monkeypatch):
    monkeypatch.delenv("PARCUS_OUTPUT")
    init(tmp_path)
    return tmp_path


def published_files(project):
    paths = [*project.glob("reports/*.*"), *project.glob("figures/*")]
    return {path: path.read_bytes() for path in paths}


@pytest.mark.parametrize(
    ("number", "parameters"),
    [(2, {"a_values": "3,4"}), (3, {"models": "parcus,nbow", "splits": 3}), (4, {"splits": 3})],
)
def test_a_rerun_leaves_the_published_files_alone(project, number, parameters):
    before = published_files(project)
    done = papermill(number, project, **parameters)
    assert done.returncode == 0, done.stderr
    folder = project / "reruns" / NOTEBOOKS[number].stem
    assert published_files(project) == before and any(folder.glob("figures/*.png"))
    shown = str([cell.outputs for cell in code_cells(project / "out.ipynb")])
    assert str(folder) in shown and not re.search("fine-tuned BERT|Holds", shown)


def test_an_edited_notebook_leaves_the_published_files_alone(project):
    before = published_files(project)
    edited = project / "notebooks" / NOTEBOOKS[3].name
    edited.write_text(edited.read_text().replace("list(TABLE_3) if", "['nbow'] if"))
    subprocess.run(
        [sys.executable, "-m", "papermill", edited, "out.ipynb"], cwd=project, check=True
    )
    assert before.items() <= published_files(project).items()


def test_nbval_runs_in_a_new_project_and_names_stale_rows(project):
    [command] = re.findall(
        r"`(pytest --nbval .*) notebooks`", (ROOT / "docs/reruns.md").read_text()
    )
    command = [sys.executable, "-m", *command.split(), f"notebooks/{NOTEBOOKS[4].name}"]
    assert subprocess.run(command, cwd=project).returncode == 0
    notebook = nbformat.read(project / command[-1], 4)
    notebook.cells[2].source += "\nimport parcus.models.parcus as m\nm.gate = lambda d, a: a**d"
    nbformat.write(notebook, project / command[-1])
    done = subprocess.run([*command, "-x"], cwd=project, capture_output=True, text=True)
    assert done.returncode and "10 runs are stale" in done.stdout


def test_a_trained_model_reads_the_readers_sentence(project):
    done = papermill(5, project, sentence="Alex wed Chris in Oslo.")
    assert done.returncode == 0, done.stderr
    assert "Oslo" in str(code_cells(project / "out.ipynb")[-1].outputs)


def test_a_misspelt_parameter_fails(tmp_path):
    done = papermill(4, tmp_path, split=3)
    assert done.returncode and "Valid names: datasets, model, variants_file" in done.stderr


def test_your_own_data_as_a_batch_job(tmp_path):
    lines = SAMPLE_FILE.read_text().replace("negative", "<script>").splitlines()[:21]
    (tmp_path / "mine.csv").write_text("\n".join([*lines, "Not labelled yet,"]))
    (tmp_path / "new.csv").write_text("Nr;Comment\n01;=Rude and cold\n02;\n03;Wonderful food\n")
    done = papermill(10, tmp_path, train_file="mine.csv", predict_file="new.csv", output_dir="out")
    assert done.returncode == 0, done.stderr
    table = pd.read_csv(tmp_path / "out/predictions.csv", sep=";", dtype=str, keep_default_na=False)
    assert table[["Nr", "Comment", "predicted_class"]].to_numpy().tolist() == [
        ["01", "'=Rude and cold", "<script>"],
        ["02", "", ""],
        ["03", "Wonderful food", "positive"],
    ]
    assert ParcusClassifier.load(tmp_path / "out/model").predict(["Superb"]) == ["positive"]
    shown = [x.get("data", {}) for cell in code_cells(tmp_path / "out.ipynb") for x in cell.outputs]
    assert not any(
        "<script" in x.get(f"text/{kind}", "") for x in shown for kind in ("html", "markdown")
    )

    model = (tmp_path / "out/model/model.json").read_bytes()
    done = papermill(10, tmp_path, predict_file="new.csv", output_dir="out", output_format="xlsx")
    assert done.returncode == 0, done.stderr
    assert (tmp_path / "out/model/model.json").read_bytes() == model
    assert pd.read_excel(tmp_path / "out/predictions.xlsx").predicted_class[0] == "<script>"


def test_a_users_mistake_shows_its_message_first(tmp_path):
    assert papermill(10, tmp_path, train_file="absent.csv").returncode
    [error] = [x for cell in code_cells(tmp_path / "out.ipynb") for x in cell.outputs]
    assert "There is no file" in "".join(error.traceback).splitlines()[0]
