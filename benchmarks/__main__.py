"""Runs benchmarks on the CPU, all by default, and updates their lines in reports/."""

import argparse

import pandas as pd

from benchmarks import classifier, commands, export, pipeline, step
from benchmarks.timing import processor
from parcus._utils.files import write_atomically
from parcus._utils.project import results_folder

RESOURCES = {
    job.__name__: job
    for job in (
        *(pipeline.encoding, pipeline.cells, pipeline.memory, pipeline.growth),
        *(classifier.fitting, classifier.fine_tuning, classifier.refitting, classifier.prediction),
        *(classifier.against_setfit, classifier.many_classes, classifier.book),
        commands.commands,
        *(export.exported, export.int8_accuracy),
    )
}


def main() -> None:
    valid = ["step", *RESOURCES]
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("names", nargs="*", help=", ".join(valid))
    names = parser.parse_args().names or valid
    if set(names) - set(valid):
        parser.error(f"valid names: {', '.join(valid)}")
    for name in names:
        print(f"Measuring: {name}", flush=True)
        if name == "step":
            _update("speed.csv", pd.DataFrame([step.measure(*case) for case in step.CASES]))
        else:
            table = pd.DataFrame(RESOURCES[name]())
            table = table.assign(ratio=table.ours / table.reference_value, processor=processor())
            _update("export.csv" if hasattr(export, name) else "resources.csv", table)


def _update(name: str, table: pd.DataFrame) -> None:
    print(table.to_string(index=False))
    path = results_folder("reports") / name
    if path.exists():
        both = pd.concat([pd.read_csv(path), table]).set_index("case")
        table = both[~both.index.duplicated("last")].loc[both.index.unique()].reset_index()
    write_atomically(path, table.to_csv(index=False, float_format="%.4g", lineterminator="\n"))


if __name__ == "__main__":
    main()
