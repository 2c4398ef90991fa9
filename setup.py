"""Puts the notebooks, parameters, rows and manual into the package, for `parcus init`."""

import shutil
import sys
from pathlib import Path

from setuptools import setup
from setuptools.command.build_py import build_py

ROOT = Path(__file__).parent
sys.path.insert(0, str(ROOT))

from parcus._utils.project import starter_files  # noqa: E402


class BuildWithStarter(build_py):
    def run(self) -> None:
        package = Path(self.build_lib, "parcus")
        shutil.rmtree(package, ignore_errors=True)  # an earlier build's files would be shipped too
        super().run()
        if self.editable_mode:  # then the clone itself serves
            return
        for name in starter_files(ROOT):
            (package / "starter" / name).parent.mkdir(parents=True, exist_ok=True)
            shutil.copyfile(ROOT / name, package / "starter" / name)


setup(cmdclass={"build_py": BuildWithStarter})
