"""The result of an audit, and its page and pictures."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable, Hashable
from dataclasses import dataclass, replace

from .._util.files import PathLike, check_writable, refuse_overwrite, suffix_of
from .._util.grouping import first_few, grouped, name_stem
from ..diagnostics import Diagnostic
from ..recording import pictures
from ..recording.annotations import Annotations, Area, Marker, Route
from ..recording.page import write_page
from ..recording.trajectory import Trajectory
from .costs import PropCost
from .findings import Finding
from .prop_codes import SEVERITY

_MOST_LINES = 8  # of one code; the rest of its findings share one more line
_NAMES_SHOWN = 3


def check_output(path: PathLike) -> str:
    """Returns the suffix of an audit's page or picture. Raises InputError if it is unwritable."""
    suffix = suffix_of(path, (".html", *pictures.SUFFIXES), "an audit's page or picture")
    check_writable(path)
    return suffix if suffix == ".html" else pictures.check_picture(path)


@dataclass(frozen=True, eq=False)
class AuditReport:
    """What an audit found."""

    findings: list[Finding]  # errors, then warnings, then notes; each prop has its own
    accepted: list[Finding]  # those that `[[audit.accept]]` set aside
    props: list[PropCost]  # the costliest first
    walkable_area: float | None  # m² that the character can reach; None if it had no start
    areas: list[Area]  # the floor that it can reach and cannot, the pits and the holes
    routes: list[Route]  # towards each goal
    trajectory: Trajectory  # of the level's start, until it came to rest

    @property
    def passed(self) -> bool:
        """Whether no finding is an error."""
        return all(each.severity != "error" for each in self.findings)

    def grouped_findings(self) -> list[Finding]:
        """Returns the findings, with those of like props or meshes joined into the worst of them.

        A joined finding names the others in its message, and lists them all in `bodies`.
        """
        by_code: dict[tuple[str, str], list[Finding]] = defaultdict(list)
        for each in self.findings:
            by_code[each.severity, each.code].append(each)
        groups: list[list[Finding]] = []
        for (_, code), findings in by_code.items():
            if code in SEVERITY and findings[0].bodies:
                alike = grouped(findings, _likeness)
                rest = [each for group in alike[_MOST_LINES:] for each in group]
                groups += [*alike[:_MOST_LINES], *[rest] * bool(rest)]
            else:
                groups += [[each] for each in findings]
        return [_joined(group) for group in groups]

    def annotations(self, *, group: bool = True) -> Annotations:
        """Returns the findings, areas and routes, for a page or a picture of `trajectory`."""
        markers = [
            Marker(
                each.code,
                each.message,
                each.severity,
                body=each.bodies[0] if each.bodies else None,
                step=each.step,
                position=each.position,
                radius=each.radius,
            )
            for each in (self.grouped_findings() if group else self.findings)
        ]
        return Annotations("Audit", markers, self.areas, self.routes)

    def save(
        self,
        path: PathLike,
        options: pictures.PictureOptions | None = None,
        *,
        group: bool = True,
        progress: Callable[[int, int], None] | None = None,
    ) -> list[Diagnostic]:
        """Writes the level with its findings as .html, .png, .gif or .mp4. Returns any warnings."""
        assert self.trajectory.scene
        refuse_overwrite(path, self.trajectory.scene.spec.source.files())
        shown = self.annotations(group=group)
        if (suffix := check_output(path)) == ".html":
            write_page(path, self.trajectory, annotations=shown)
            return []
        # A still shows the level at rest, unless the marker of a prop would then point at nothing.
        at_start = suffix == ".png" and any(each.step == 0 for each in shown.markers)
        return pictures.write_picture(
            path,
            self.trajectory,
            options=options,
            annotations=shown,
            start_step=0 if at_start else None,
            progress=progress,
        )


def _likeness(finding: Finding) -> Hashable:
    """Findings are alike if they differ only in numbers, those in names included."""
    return name_stem(finding.message)


def _joined(group: list[Finding]) -> Finding:
    first, *rest = group
    if not rest:
        return first
    others = first_few([repr(each.bodies[0]) for each in rest], _NAMES_SHOWN)
    names = tuple(each.bodies[0] for each in group)
    return replace(first, message=f"{first.message}. Also {others}", bodies=names)
