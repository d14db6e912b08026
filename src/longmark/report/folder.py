"""A folder that we share with the user: our earlier files go, and theirs stay."""

import re
from collections.abc import Iterable
from itertools import count
from pathlib import Path

from longmark.errors import InputError
from longmark.files import atomic


def claim(folder: Path, kind: str, names: Iterable[str]) -> list[Path]:
    """Remove the files that the last claim of this kind listed, and give a free path for each name."""
    if folder.exists() and not folder.is_dir():
        raise InputError(f"{folder} is a file, where the {kind} need a folder. Move it, and run again.")
    folder.mkdir(parents=True, exist_ok=True)
    record = folder / f".longmark-{kind}"
    earlier = set(record.read_text("utf-8").splitlines()) if record.exists() else set()
    for path in list(folder.iterdir()):
        if path.name in earlier and path.is_file():
            path.unlink()
    taken, paths = {path.name.casefold() for path in folder.iterdir()}, []  # some file systems ignore case
    for wanted in map(Path, names):
        numbered = (f"{wanted.stem}-{number}{wanted.suffix}" if number > 1 else wanted.name for number in count(1))
        paths.append(folder / next(name for name in numbered if name.casefold() not in taken))
        taken.add(paths[-1].name.casefold())
    with atomic(record) as scratch:
        scratch.write_text("".join(f"{path.name}\n" for path in paths), "utf-8")
    return paths


def file_stem(text: str) -> str:
    """Letters, digits, hyphens and underscores, never empty or a name that Windows reserves."""
    stem = re.sub(r"[^\w-]+", "-", text).encode()[:80].decode(errors="ignore").strip("-") or "unnamed"
    return stem + "_" if re.fullmatch(r"con|prn|aux|nul|(com|lpt)\d", stem, re.IGNORECASE) else stem
