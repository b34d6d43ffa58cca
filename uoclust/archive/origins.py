"""The record of a stored model's inputs. Each is a folder or, if it has "files", only those files of one."""

from collections.abc import Callable, Iterable
from typing import Any

Origin = dict[str, Any]


def with_files(origin: Origin, is_kept: Callable[[str], bool]) -> Origin:
    return origin | {"files": list(filter(is_kept, origin["files"]))} if "files" in origin else origin


def superseded(origins: list[Origin], new: Origin) -> list[Origin]:
    """The earlier inputs, once `new` is stored: a file that has been replaced must not pass for its old speech."""
    again = set(new.get("files", ()))

    def revised(origin: Origin) -> Origin:
        if origin["path"] != new["path"]:
            return origin
        if "files" in origin and "files" in new:
            return with_files(origin, lambda file: file not in again)
        return origin | {"ids": origin.get("ids", {}) | new["ids"]} if "files" in origin | new else origin

    return list(map(revised, origins))


def stored_ids(origins: Iterable[Origin]) -> dict[str, str]:
    """For the inputs of one folder, in order: the ids that stand for others in the model."""
    ids: dict[str, str] = {}
    for origin in origins:
        ids = (ids if "files" in origin else {}) | origin.get("ids", {})
    return ids
