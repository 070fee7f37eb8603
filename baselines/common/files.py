"""Where commands write. A file appears whole or not at all, and none takes the place of another's result."""

import contextlib
import io
import itertools
import os
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import filelock

LOCK, UNFINISHED = ".lock", ".partial"


def write_atomically(path: Path, content: bytes) -> None:
    partial = path.with_name(path.name + UNFINISHED)
    path.parent.mkdir(parents=True, exist_ok=True)
    try:
        with partial.open("wb") as file:
            file.write(content)
            file.flush()
            os.fsync(file.fileno())
        partial.replace(path)
    except OSError as error:
        partial.unlink(missing_ok=True)
        intact = ". What it held before is intact" if path.exists() else ""
        raise OSError(f"cannot write {path}: {error.strerror}{intact}") from None


def write_csv(table: Any, path: Path) -> None:
    """Text that a spreadsheet would run as a formula gets a leading apostrophe."""
    formula = ("=", "+", "-", "@", "\t", "\r")
    safe = table.map(lambda cell: f"'{cell}" if isinstance(cell, str) and cell.startswith(formula) else cell)
    write_atomically(path, safe.to_csv(index=False).encode())


def write_figure(figure: Any, path: Path) -> None:
    picture = io.BytesIO()
    figure.savefig(picture, format=path.suffix[1:], dpi=130)
    write_atomically(path, picture.getvalue())


def new_file(given: Path | None, stem: str, suffixes: tuple[str, ...]) -> Path:
    """`given`, checked, or else a free name with the first suffix."""
    path = given or _free_path(stem, suffixes[0])
    if path.suffix.lower() not in suffixes:
        raise ValueError(f"the name {path.name!r} must end with {' or '.join(suffixes)}")
    if path.exists():
        raise FileExistsError(f"{path} exists already: remove it, or choose another name")
    return path


def _free_path(stem: str, suffix: str = "") -> Path:
    paths = (Path("runs", f"{stem}-{number}{suffix}") for number in itertools.count(1))
    return next(path for path in paths if not os.path.lexists(path))


@contextlib.contextmanager
def output_folder(given: Path | None, stem: str) -> Iterator[Path]:
    """Yield `given`, or else a new folder `runs/STEM-N`, which is removed if it stays empty.

    It is made at once, so that commands started together get one each.
    """
    if given:
        yield given
        return
    Path("runs").mkdir(exist_ok=True)
    while True:
        with contextlib.suppress(FileExistsError):
            (folder := _free_path(stem)).mkdir(parents=True)
            break
    try:
        yield folder
    finally:
        with contextlib.suppress(OSError):
            if list(folder.iterdir()) == [folder / LOCK]:
                (folder / LOCK).unlink()
            os.removedirs(folder)


def require_unused(folder: Path, advice: str = "choose another --out") -> None:
    """Raise FileExistsError unless the folder is missing, or holds only a lock and partial files."""
    if folder.exists() and (
        folder.is_file() or any(path.name != LOCK and path.suffix != UNFINISHED for path in folder.iterdir())
    ):
        raise FileExistsError(f"{folder} exists already: {advice}")


@contextlib.contextmanager
def locked(folder: Path) -> Iterator[None]:
    """The operating system drops the lock with the process, so a killed run leaves none behind."""
    folder.mkdir(parents=True, exist_ok=True)
    try:
        lock = filelock.FileLock(folder / LOCK).acquire(blocking=False)
    except filelock.Timeout:
        raise FileExistsError(f"another run is using {folder}") from None
    with lock:
        yield
