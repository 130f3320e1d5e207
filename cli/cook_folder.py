"""`omi-sim cook` for a folder: runs it, and prints a row for each file."""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable, Iterable
from contextlib import ExitStack
from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import click

from omi_physics.cookery.folders import CookedFile, CookedFolder, cook_folder

from .cook_sheet import draw_sheet
from .output import (
    FINDINGS,
    MISUSE,
    aligned,
    counted,
    log_progress,
    print_diagnostics,
    print_json,
    print_text,
    progress,
)

_HEADINGS = ("file", "result", "meshes", "pieces", "distance", "bodies", "mass", "warnings")


def run_folder(
    path: Path,
    output: Path | None,
    sheet: Path | None,
    output_format: str,
    details: Callable[[CookedFile], Iterable[str]] | None,
    **arguments: Any,
) -> None:
    """Calls `cook_folder` with `arguments`, and reports. `details` gives more lines on a file."""
    is_kept = bool(output or arguments["in_place"])
    if not (is_kept or sheet):
        raise click.UsageError("give OUT, or --in-place to replace the files in IN")
    with ExitStack() as scratch:
        folder = output if is_kept else Path(scratch.enter_context(TemporaryDirectory()))
        with progress("Cooking") as report:
            cooked = cook_folder(path, folder, progress=report, on_mesh=_log_mesh, **arguments)
        if sheet:
            done = [(f.input.stem, f.output) for f in cooked.files if f.status == "cooked"]
            draw_sheet(sheet, done, arguments["asset_root"])
    print_diagnostics(
        replace(found, message=f"{file.input}: {found.message}")
        for file in cooked.files
        for found in file.diagnostics
    )
    print_diagnostics(cooked.diagnostics)
    counts = Counter(file.status for file in cooked.files)
    if output_format == "json":
        print_json({"input": path, "output": output or path, **vars(cooked), "counts": counts})
    else:
        lines = []
        for file in cooked.files:
            if details and file.fits:
                lines += [f"{file.input}:", *details(file)]
        lines += aligned([_HEADINGS, *(_row(file, path) for file in cooked.files)])
        lines += [_totals(cooked, counts, output or path)] if is_kept else []
        print_text("\n".join([*lines, f"wrote {sheet}"] if sheet else lines))
    if not cooked.ok:
        raise click.exceptions.Exit(MISUSE if counts["error"] else FINDINGS)


def _log_mesh(path: Path, number: int, total: int, name: str) -> None:
    log_progress(f"cooking {path}, mesh {number} of {total}: {name}")


def _row(file: CookedFile, folder: Path) -> tuple[str, ...]:
    """Returns a file's cells. The distance is that of its worst fit, and the mass is the total."""
    distance = max((fit.distance for fit in file.fits), default=None)
    mass = sum(body.mass or 0 for body in file.bodies)
    return (
        file.input.relative_to(folder).as_posix(),
        file.status.upper() if file.status in ("failed", "error") else file.status,
        str(len(file.fits) or "-"),
        str(sum(fit.pieces for fit in file.fits) or "-"),
        "-" if distance is None else f"{distance * 1000:.1f} mm",
        str(len(file.bodies) or "-"),
        f"{mass:.5g} kg" if mass else "-",
        str(sum(found.severity == "warning" for found in file.diagnostics) or "-"),
    )


def _totals(cooked: CookedFolder, counts: Counter[str], output: Path) -> str:
    hits = sum(file.cache_hits for file in cooked.files)
    parts = [
        (True, f"wrote {counted(counts['cooked'], 'file')} to {output}"),
        (counts["skipped"], f"{counts['skipped']} skipped"),
        (counts["failed"], f"{counts['failed']} failed --strict"),
        (counts["error"], f"{counts['error']} could not be cooked"),
        (hits, f"{counted(hits, 'fit')} from the cache"),
    ]
    return "; ".join(text for is_shown, text in parts if is_shown)
