"""Outputs that are one file, or a tree of folders, behind the guard of `Destination`."""

import os
import re
from collections.abc import Collection, Iterable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

from uoclust.core.errors import InputError
from uoclust.core.paths import exists
from uoclust.core.text import read_lines
from uoclust.io.destination import ADDITION, DATA_DIRECTORY, RESULT, Destination, Layout
from uoclust.io.tables import write_lines
from uoclust.runtime.atomic import uninterrupted

FOLDERS = ".folders"  # lists those of a tree, so that the next output there can replace them all


@contextmanager
def publishing_file(path: Path, inputs: Iterable[Path]) -> Iterator[Path]:
    """A scratch file that takes the place of `path` once it is written."""
    if path.is_dir():
        raise InputError(f"{path} is a directory; name a file")
    if exists(path) and any(re.fullmatch(layout.files, path.name) for layout in (RESULT, DATA_DIRECTORY)):
        raise InputError(f"{path} may be part of a result or a data directory; choose another DEST")
    with Destination(path.parent, ADDITION, inputs, "DEST").publishing() as scratch:
        yield scratch / path.name


def _earlier_folders(root: Path) -> list[Path]:
    listed = [root / line for _, line in read_lines(root / FOLDERS)] if exists(root / FOLDERS) else []
    inside = os.path.realpath(root)
    return [path for path in listed if path.is_dir() and Path(inside) in Path(os.path.realpath(path)).parents]


@contextmanager
def publishing_tree(
    root: Path, kind: str, leaves: Collection[str], inputs: Iterable[Path]
) -> Iterator[dict[str, Path]]:
    """A scratch folder for each of `leaves`. Nothing moves in until all are written, and then all do."""
    # Any stranger in a leaf stops the work now, since finding it later would leave the tree half replaced.
    top = Destination(root, Layout(kind, re.escape(FOLDERS)), inputs, "DEST")
    branches = {str(parent) for leaf in leaves for parent in Path(leaf).parents[:-1]}
    folders = {name: Destination(root / name, Layout(kind), (), "DEST") for name in sorted(branches)}
    folders |= {name: Destination(root / name, Layout(kind, r"[^.].*"), (), "DEST") for name in leaves}
    earlier = [Destination(path, Layout(kind)) for path in _earlier_folders(root)]
    with ExitStack() as stack:
        write_lines(stack.enter_context(top.publishing()) / FOLDERS, folders)
        yield {name: stack.enter_context(folder.publishing()) for name, folder in folders.items()}
        # By inode, since an earlier name may differ from a new one only in case.
        current = {(root / name).stat().st_ino for name in folders}
        outdated = [folder for folder in earlier if folder.directory.stat().st_ino not in current]
        with uninterrupted():
            stack.close()
            for folder in reversed(outdated):
                folder.remove()
            for name in reversed(folders):
                with suppress(OSError):
                    (root / name).rmdir()  # if it is empty
