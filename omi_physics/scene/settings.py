"""The settings of a run: the content of NAME.sim.toml, which command-line options may override."""

from __future__ import annotations

import json
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

from .._util import checks
from .._util.capability import OWN_ENGINE
from .._util.checks import FieldError, Vec3
from .._util.files import PathLike, reading_text
from .._util.schema import Table, key
from ..diagnostics import InputError
from ._config.audit import AuditSettings
from ._config.expectations import BoundRule, Expectation
from ._config.inputs import Input, steps_in
from ._config.target_tables import read_table
from ._imported.source import ImportOptions
from .formats import reader_for
from .importers import SceneSource, translated
from .loading import Scene, load_scene

SUFFIX = ".sim.toml"  # replaces the scene's suffix in the name of its settings file
DEFAULT_STEPS = 600  # the length of a run for which none is given
REST_LIMIT = 60.0  # s: how long `until_rest` waits, unless a length is given
_MAX_CHARACTERS = 1 << 22  # in a settings file


def _time_step(name: str, value: Any) -> float:
    """Checks for a positive number of seconds, which may be a fraction such as "1/60"."""
    if isinstance(value, str):
        numerator, slash, denominator = value.partition("/")
        try:
            value = float(numerator) / float(denominator) if slash else float(numerator)
        except (ValueError, ZeroDivisionError):
            raise FieldError(name, f"must be seconds, as 0.01 or 1/60, not {value!r}") from None
    return checks.strict_positive(name, value)


def _overrides(name: str, value: Any) -> tuple[tuple[str, Any], ...]:
    """Checks the `[set]` table, and flattens it to pairs such as ("Crate.mass", 5).

    TOML reads `Crate.mass = 5` as a nested table and `"Crate.mass" = 5` as one key. Both are
    accepted.
    """

    def flat(prefix: str, table: Mapping[str, Any]) -> Iterator[tuple[str, Any]]:
        for part, item in table.items():
            if isinstance(item, Mapping):
                yield from flat(f"{prefix}{part}.", item)
            else:
                yield prefix + part, item

    if not isinstance(value, Mapping | tuple):
        raise FieldError(name, f"must be a table of lines such as Crate.mass = 5, not {value!r}")
    return tuple(flat("", dict(value)))


def _folders(name: str, value: Any) -> tuple[tuple[str, str], ...]:
    """Checks the `[packages]` table, and returns its pairs of a name and a folder."""
    pairs = tuple(dict(value).items()) if isinstance(value, Mapping | tuple) else None
    if pairs is None or not all(isinstance(folder, str) for _, folder in pairs):
        raise FieldError(name, f'must be a table of lines such as arm = "../arm", not {value!r}')
    return pairs


def parse_value(text: str) -> Any:
    """Parses the text after `Crate.mass=` on a command line: a number, bool, vector or word."""
    for spelling in (text, f"[{text}]"):
        try:
            return json.loads(spelling)
        except (ValueError, RecursionError):
            continue
    try:
        numbers = [float(part) for part in text.strip("[]() ").split(",")]  # as .5 or +2
    except ValueError:
        return text.strip()
    return numbers if len(numbers) > 1 else numbers[0]


@dataclass(frozen=True, kw_only=True)
class Tolerance(Table):
    """How far two runs may differ and still count as the same.

    `position` is in metres and `angle` in degrees. An event may come `event_steps` earlier or
    later. With `exact`, the state hash must match the baseline's even after the scene has been
    edited.
    """

    position: float = key(checks.strict_non_negative, 0.005)  # m
    angle: float = key(checks.strict_non_negative, 1.0)  # degrees
    event_steps: int = key(checks.strict_count, 1)  # steps early or late that an event may be
    exact: bool = key(checks.strict_flag, False)  # the state hash must match even after an edit


@dataclass(frozen=True, kw_only=True)
class Settings(Table):
    """How a scene is loaded, run, recorded and checked.

    The fields are the keys of a .sim.toml, plus `engine`, `threads`, `asset_root` and
    `package_roots`. Only the caller may set those, as they concern the machine and what a scene is
    allowed to read. Instances are frozen; `overridden` makes a changed copy.
    """

    steps: int | None = key(checks.strict_count)  # the length of the run
    seconds: float | None = key(checks.strict_non_negative)  # the length, instead of `steps`
    until_rest: bool = key(checks.strict_flag, False)  # stop early once every body sleeps
    dt: float = key(_time_step, 1 / 60)  # s
    sleep: bool | None = key(checks.strict_flag)  # whether bodies at rest may sleep
    scene: int | None = key(checks.strict_count)  # the index of one of the file's scenes
    gravity: Vec3 | None = key(checks.strict_vector)  # m/s², instead of the file's
    ground: bool = key(checks.strict_flag, False)  # add a floor under the scene
    fixed_base: bool = key(checks.strict_flag, False)  # fix the root of each imported robot
    # The folder of each package that `package://` paths name, from the folder of the settings' file
    packages: tuple[tuple[str, str], ...] = key(_folders, ())
    probes: tuple[Vec3, ...] = key(checks.strict_vectors, ())  # add a ball at each of these points
    set: tuple[tuple[str, Any], ...] = key(_overrides, ())  # overrides, such as ("Crate.mass", 5)
    input: tuple[Input, ...] = key(Input.several, ())  # timed actions on bodies and joints

    every: int = key(checks.strict_positive_count, 1)  # steps between a trajectory's frames
    bodies: tuple[str, ...] = key(checks.strict_names, ())  # patterns to record; default: all
    expect: tuple[Expectation, ...] = key(Expectation.several, ())  # what `check` requires
    baseline_every: int | None = key(checks.strict_positive_count)  # steps between baseline poses
    tolerance: Tolerance = key(Tolerance.one, Tolerance())  # for comparing with the baseline
    audit: AuditSettings = key(AuditSettings.one, AuditSettings())  # what `audit` looks for

    engine: str = OWN_ENGINE  # the name of the engine that steps the scene
    threads: int | None = None  # default: one for each core
    asset_root: Path | None = None  # one more folder that the scene's URIs may reach
    package_roots: tuple[tuple[str, PathLike], ...] = ()  # as `packages`, and it may reach them
    path: Path | None = field(default=None, compare=False)  # the file that these were read from

    def _check_combination(self) -> None:
        if self.steps is not None and self.seconds is not None:
            raise FieldError("seconds", "and steps both give the length; keep one")
        if self.step_limit > checks.MAX_COUNT:
            raise FieldError("seconds", f"and dt make more than {checks.MAX_COUNT:,} steps")

    @property
    def step_limit(self) -> int:
        """The number of steps to run. With `until_rest`, the run may stop sooner."""
        if self.steps is not None:
            return self.steps
        if self.seconds is not None:
            return steps_in(self.seconds, self.dt)
        return steps_in(REST_LIMIT, self.dt) if self.until_rest else DEFAULT_STEPS

    def overridden(self, **changes: Any) -> Settings:
        """Returns a copy with some settings changed, as command-line options change them.

        A new `steps` or `seconds` replaces whichever of the two was set. A mapping given as `set`
        is added to the existing overrides.
        """
        if changes.keys() & {"steps", "seconds"}:
            changes = {"steps": None, "seconds": None} | changes
        if "set" in changes:
            kept = [item for item in self.set if item[0] not in changes["set"]]
            changes["set"] = (*kept, *changes["set"].items())
        return self.replaced(**changes)

    def with_import_options(
        self, asset_root: PathLike | None, packages: Mapping[str, PathLike] | None, fixed_base: bool
    ) -> Settings:
        """Returns a copy that also has these arguments of `load_scene`."""
        return self.replaced(
            asset_root=asset_root,
            package_roots=tuple((packages or {}).items()),
            fixed_base=fixed_base or self.fixed_base,
        )

    @property
    def import_options(self) -> ImportOptions:
        """The settings that say how the scene's file is read."""
        folder = self.path.parent if self.path else Path()
        hints = {name: folder / place for name, place in self.packages}
        return ImportOptions(self.asset_root, dict(self.package_roots), self.fixed_base, hints)

    def load_scene(self, source: SceneSource) -> Scene:
        """Loads a scene with these settings' gravity, ground, probes, overrides and engine.

        Raises InputError if `expect` names a body, trigger or joint that the scene lacks.
        """
        self.bound_rules(scene := self.load_unchecked(source))
        return scene

    def load_unchecked(self, source: SceneSource) -> Scene:
        """Loads a scene as `load_scene` does, without checking the names in `expect`."""
        return load_scene(
            translated(source, self.import_options),
            asset_root=self.asset_root,
            scene=self.scene,
            gravity=self.gravity,
            ground=self.ground,
            probes=self.probes,
            overrides=dict(self.set),
            engine=self.engine,
        )

    def bound_rules(self, scene: Scene) -> list[BoundRule]:
        """Returns each rule of `expect`, with its names resolved in a loaded scene.

        The result is also valid for any variant of the scene that differs only in `set`.
        """
        with prefix_errors(self.path):
            by_table = [each.bind(scene, f"/expect/{i}") for i, each in enumerate(self.expect)]
        return [bound for rules in by_table for bound in rules]


def sidecar_path(scene_path: PathLike, suffix: str) -> Path:
    """Returns the path of a file that accompanies a scene: NAME + `suffix` for NAME.gltf."""
    path = Path(scene_path)
    return path.parent / (path.stem + suffix)


def read_settings(scene_path: PathLike, config: PathLike | None = None) -> Settings:
    """Reads the settings of a scene from `config`, or else from NAME.sim.toml beside the scene.

    If `config` is None and there is no such file, the defaults are returned. An unreadable or
    invalid file raises InputError.
    """
    path = sidecar_path(scene_path, SUFFIX) if config is None else Path(config)
    if config is None and not path.exists():
        return Settings()
    table = read_toml(path)
    with prefix_errors(path):
        return replace(Settings.from_toml(table, ""), path=path)


def read_import_options(
    source: SceneSource,
    asset_root: PathLike | None,
    packages: Mapping[str, PathLike] | None,
    fixed_base: bool,
) -> ImportOptions:
    """Returns these options, with those in the .sim.toml of a file that is not glTF."""
    settings = read_settings(source) if reader_for(source) else Settings()
    return settings.with_import_options(asset_root, packages, fixed_base).import_options


def with_tables(settings: Settings) -> Settings:
    """Returns the settings with the CSV files of their inputs read, so that a worker needs none.

    A file is looked for from the folder of the settings' file, or else from the current one. It
    must be below one of those two or `asset_root`. One that has been read is not read again.
    """
    if all(entry.table is None or entry.contents for entry in settings.input):
        return settings
    folder = (settings.path.parent if settings.path else Path()).resolve()
    roots = [Path(each).resolve() for each in (folder, Path(), settings.asset_root) if each]
    inputs, read = list(settings.input), {}
    with prefix_errors(settings.path):
        for index, entry in enumerate(inputs):
            if entry.table is not None and not entry.contents:
                if entry.table not in read:
                    pointer = f"/input/{index}/table"
                    read[entry.table] = read_table(entry.table, folder, roots, pointer)
                inputs[index] = entry.replaced(contents=read[entry.table])
    return settings.replaced(input=inputs)


def settings_files(settings: Settings) -> list[Path]:
    """Returns the paths of the settings' file and of the tables that it names."""
    tables = [entry.contents.path for entry in with_tables(settings).input if entry.contents]
    return [*filter(None, [settings.path]), *tables]


def read_toml(path: PathLike) -> dict[str, Any]:
    """Parses a TOML file. Raises InputError if it is unreadable, too large or not TOML."""
    import tomllib

    with reading_text(path) as file:
        text = file.read(_MAX_CHARACTERS + 1)
    with prefix_errors(path):
        if len(text) > _MAX_CHARACTERS:
            raise InputError("too-large", f"it has over {_MAX_CHARACTERS:,} characters")
        try:
            return tomllib.loads(text)
        except (tomllib.TOMLDecodeError, RecursionError) as error:
            raise InputError("config-invalid", f"this is not valid TOML: {error}") from None


@contextmanager
def prefix_errors(path: PathLike | None) -> Iterator[None]:
    """Puts `path` before the message of any InputError that the block raises."""
    try:
        yield
    except InputError as error:
        if path is None:
            raise
        found = error.diagnostic
        raise InputError(found.code, f"{path}: {found.message}", found.pointer) from None
