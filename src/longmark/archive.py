"""Records as one zip file of JSON and plain arrays.

A file decodes to plain values, in which a record is a dict with its tag under "type", and any other mapping is
read-only. `Format.read` then makes only the classes that it lists, so reading runs no code.
"""

import dataclasses
import hashlib
import io
import json
import tokenize
import zipfile
import zlib
from collections.abc import Callable, Mapping
from types import MappingProxyType
from typing import Any

import numpy as np
import pandas as pd

from longmark import __version__
from longmark.errors import InputError
from longmark.files import PathLike, atomic

MANIFEST = "manifest.json"
MAX_BYTES = 2**30
# What the zip, JSON and array readers, an upgrade or a record's constructor may raise for a damaged file.
DAMAGE = (
    zipfile.BadZipFile,
    zlib.error,
    tokenize.TokenError,
    ArithmeticError,
    AttributeError,
    EOFError,
    LookupError,
    MemoryError,
    OSError,
    RuntimeError,
    TypeError,
    ValueError,
)


@dataclasses.dataclass(frozen=True)
class Format:
    """A kind of file.

    Attributes
    ----------
    name : as in messages.
    classes : the records that it may hold, by their tags, which never change.
    upgrades : for each older version from 1, a pure function from its plain values to those of the next.
    """

    name: str
    classes: Mapping[str, type]
    upgrades: tuple[Callable[[Any], Any], ...] = ()

    @property
    def version(self) -> int:
        return len(self.upgrades) + 1

    def write(self, record: object, path: PathLike) -> None:
        arrays: list[bytes] = []
        content = _encode(record, arrays, {kind: tag for tag, kind in self.classes.items()})
        manifest = {"format": self.name, "format_version": self.version, "written_by": __version__}
        manifest |= {"arrays": len(arrays), "sha256": _digest(content, arrays), "content": content}
        members = {MANIFEST: json.dumps(manifest).encode()} | {f"{i}.npy": data for i, data in enumerate(arrays)}
        with atomic(path) as scratch, zipfile.ZipFile(scratch, "w") as archive:
            for name, data in members.items():  # undated, so that the same record gives the same bytes
                archive.writestr(zipfile.ZipInfo(name), data, zipfile.ZIP_DEFLATED, compresslevel=1)

    def read(self, path: PathLike) -> Any:
        """The record in a file of this or any older version."""
        try:
            version, content = self._decoded(path)
            for upgrade in self.upgrades[version - 1 :]:
                content = upgrade(content)
            return self._build(content)
        except (InputError, FileNotFoundError, IsADirectoryError, PermissionError):
            raise
        except DAMAGE as error:
            raise InputError(f"{path} is damaged, or is not a {self.name} ({error}). Copy or make it again.") from error

    def _decoded(self, path: PathLike) -> tuple[int, Any]:
        """A file's version and its plain values."""
        with zipfile.ZipFile(path) as archive:
            if sum(member.file_size for member in archive.infolist()) > MAX_BYTES:
                raise ValueError("it unpacks to more than 1 GB")
            manifest = json.loads(archive.read(MANIFEST))
            if manifest["format"] != self.name or manifest["format_version"] < 1:
                raise ValueError("it holds something else")
            if manifest["format_version"] > self.version:
                raise InputError(
                    f"{path} has format version {manifest['format_version']}, from a newer longmark; this one reads "
                    f"up to {self.version}. Upgrade longmark."
                )
            arrays = [archive.read(f"{i}.npy") for i in range(manifest["arrays"])]
        if _digest(manifest["content"], arrays) != manifest["sha256"]:
            raise ValueError("its checksum is wrong")
        return manifest["format_version"], _decode(manifest["content"], arrays)

    def _build(self, value: Any) -> Any:
        if isinstance(value, tuple):
            return tuple(map(self._build, value))
        if not isinstance(value, Mapping):
            return value
        fields = {name: self._build(item) for name, item in value.items()}
        return self.classes[fields.pop("type")](**fields) if isinstance(value, dict) else fields


def _digest(content: object, arrays: list[bytes]) -> str:
    return hashlib.sha256(b"".join([json.dumps(content).encode(), *arrays])).hexdigest()


def _encode(value: Any, arrays: list[bytes], tags: dict[type, str]) -> Any:
    """A value as JSON can hold it. Each array is appended to `arrays`, and stands as its position there."""
    if isinstance(value, np.ndarray):
        buffer = io.BytesIO()
        np.save(buffer, value, allow_pickle=False)
        arrays.append(buffer.getvalue())
        return {"type": "array", "fields": len(arrays) - 1}
    if isinstance(value, pd.DataFrame):
        return {"type": "table", "fields": value.to_dict("list")}
    if dataclasses.is_dataclass(value):
        tag, fields = tags[type(value)], {field.name: getattr(value, field.name) for field in dataclasses.fields(value)}
    elif hasattr(value, "_asdict"):
        tag, fields = tags[type(value)], value._asdict()
    elif isinstance(value, dict):
        tag, fields = "dict", value
    elif isinstance(value, tuple | list):
        return [_encode(item, arrays, tags) for item in value]
    else:
        return value.item() if isinstance(value, np.generic) else value
    return {"type": tag, "fields": {name: _encode(item, arrays, tags) for name, item in fields.items()}}


def _decode(value: Any, arrays: list[bytes]) -> Any:
    if isinstance(value, list):
        return tuple(_decode(item, arrays) for item in value)
    if not isinstance(value, dict):
        return value
    tag, fields = value["type"], value["fields"]
    if tag == "array":
        return np.load(io.BytesIO(arrays[fields]), allow_pickle=False)
    if tag == "table":
        return pd.DataFrame(fields)
    decoded = {name: _decode(item, arrays) for name, item in dict(fields).items()}
    return MappingProxyType(decoded) if tag == "dict" else decoded | {"type": tag}
