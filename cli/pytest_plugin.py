"""A pytest plugin: `--omi-sim` collects scenes as tests, and the `omi_sim` fixture compares.

pytest imports this in every project of the environment, so the library is imported only on use.
"""

from __future__ import annotations

import glob
import os
from collections.abc import Iterable, Iterator
from fnmatch import fnmatch
from pathlib import Path
from typing import TYPE_CHECKING, Any

import pytest

if TYPE_CHECKING:
    from omi_physics._util.files import PathLike
    from omi_physics.recording import Trajectory
    from omi_physics.regression import SceneResult


def pytest_addoption(parser: pytest.Parser) -> None:
    """Adds `--omi-sim`, the options that start with it, and the ini key `omi_sim`."""
    group = parser.getgroup("omi-sim", "glTF physics scenes")
    group.addoption("--omi-sim", action="store_true", help="Collect glTF scenes as tests.")
    group.addoption(
        "--omi-sim-update", action="store_true", help="Write the baselines of the scenes checked."
    )
    group.addoption(
        "--omi-sim-html", metavar="DIR", help="Write a replay of each failed check into DIR."
    )
    parser.addini("omi_sim", "Collect glTF scenes as tests.", type="bool", default=False)


def pytest_configure(config: pytest.Config) -> None:
    """Turns the collection of scenes on, if that is asked for.

    The collecting hook is registered only then, as pytest 6 refuses to start with its signature.
    """
    if config.getoption("--omi-sim") or config.getini("omi_sim"):
        if int(pytest.__version__.partition(".")[0]) < 7:
            raise pytest.UsageError("collecting glTF scenes needs pytest 7 or later; upgrade it")
        config.pluginmanager.register(_SceneCollection(), "omi-sim-scenes")


class _SceneCollection:
    """The hooks that collect scenes as tests."""

    @pytest.hookimpl(tryfirst=True)
    def pytest_collection_modifyitems(
        self, session: pytest.Session, items: list[pytest.Item]
    ) -> None:
        """Adds the scenes that `check` finds in the folders named, but pytest would not enter.

        By default it passes over any folder called `build` or `dist`, where exports often are.
        """
        from omi_physics.scene.formats import find_scene_files

        config = session.config
        if not (config.getoption("file_or_dir") or config.getini("testpaths")):
            return
        start, passed_over = config.invocation_params.dir, config.getini("norecursedirs")
        ignored = [glob.escape(each) for each in config.getoption("ignore") or ()]
        ignored += config.getoption("ignore_glob") or ()
        ignored = [os.path.normpath(Path(glob.escape(str(start)), each)) for each in ignored]
        collected = {item.path for item in items}
        for folder in filter(Path.is_dir, [Path(os.path.abspath(start / a)) for a in config.args]):
            for scene in find_scene_files([folder]):
                if (
                    scene not in collected
                    and _any_match(scene.relative_to(folder).parts[:-1], passed_over)
                    and not _any_match(map(str, [scene, *scene.parents]), ignored)
                ):
                    collected.add(scene)
                    items += session.genitems(SceneFile.from_parent(session, path=scene))

    def pytest_collect_file(self, file_path: Path, parent: pytest.Collector) -> SceneFile | None:
        """Collects a glTF file as a test, and any other scene with settings or a baseline."""
        from omi_physics.gltf.core.container import SUFFIXES
        from omi_physics.regression.discovery import has_sidecar
        from omi_physics.scene.formats import reader_for

        is_scene = file_path.suffix.lower() in SUFFIXES or (
            has_sidecar(file_path) and reader_for(file_path))
        if is_scene and not file_path.name.startswith("."):
            return SceneFile.from_parent(parent, path=file_path)
        return None


def _any_match(names: Iterable[str], patterns: list[str]) -> bool:
    return any(fnmatch(name, pattern) for name in names for pattern in patterns)


class Comparer:
    """The value of the `omi_sim` fixture.

    Each method fails the test with the report that the command of the same name would print.
    """

    def __init__(self, config: pytest.Config) -> None:
        self._update = bool(config.getoption("--omi-sim-update"))
        self._pages = config.getoption("--omi-sim-html")
        if self._pages is not None:  # a test may change the current folder
            self._pages = config.invocation_params.dir / self._pages

    def check(self, *paths: PathLike, outputs: Iterable[PathLike] = ()) -> list[SceneResult]:
        """Compares scenes with their baselines and expectations. `outputs` are as for `-o`."""
        from omi_physics.regression import check
        from omi_physics.regression.report import report_lines

        scenes = check(paths, update=self._update, pages=self._pages, outputs=outputs).scenes
        failed = [scene for scene in scenes if not scene.ok]
        if failed:
            reports = ("\n    ".join([str(scene.path), *report_lines(scene)]) for scene in failed)
            pytest.fail("\n".join(reports), pytrace=False)
        return scenes

    def diff(
        self, expected: Trajectory | PathLike, found: Trajectory | PathLike, **tolerance: Any
    ) -> None:
        """Compares trajectories, within `position` metres and `angle` degrees."""
        from omi_physics.regression import Tolerance, compare_trajectories
        from omi_physics.regression.report import comparison_lines

        result = compare_trajectories(expected, found, Tolerance(**tolerance))
        if result.differences:
            pytest.fail("\n".join(comparison_lines(result)), pytrace=False)


@pytest.fixture
def omi_sim(pytestconfig: pytest.Config) -> Comparer:
    """Provides `omi_sim.check(scene)` and `omi_sim.diff(expected, found)` for glTF physics."""
    return Comparer(pytestconfig)


class SceneFile(pytest.File):
    """A collected glTF file."""

    def collect(self) -> Iterator[pytest.Item]:
        """Yields the file's one test."""
        yield SceneItem.from_parent(self, name="check")


class SceneItem(pytest.Item):
    """The test that checks a scene, as `omi-sim check` does."""

    def runtest(self) -> None:
        """Checks the scene, or skips it if it has no physics."""
        from omi_physics.regression.discovery import is_plain_mesh

        if is_plain_mesh(self.path):
            pytest.skip("it has no physics")
        Comparer(self.config).check(self.path)

    def reportinfo(self) -> tuple[Path, int, str]:
        """Returns the place and the title that pytest shows for a failure."""
        return self.path, 0, f"scene {self.path.name}"
