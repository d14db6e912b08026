"""Records as one zip file of JSON and plain arrays. Reading builds only the record types that the caller lists."""

import dataclasses
import hashlib
import io
import json
import tokenize
import zipfile
import zlib
from collections.abc import Iterable
from typing import Any

import numpy as np
import pandas as pd

from longmark import __version__
from longmark.errors import InputError
from longmark.files import PathLike, atomic

MANIFEST = "manifest.json"
MAX_BYTES = 2**30


def write_archive(record: object, path: PathLike, kind: str, version: int) -> None:
    arrays: list[bytes] = []
    content = _encode(record, arrays)
    manifest = {"format": kind, "format_version": version, "written_by": __version__, "arrays": len(arrays)}
    manifest |= {"sha256": _digest(content, arrays), "content": content}
    members = {MANIFEST: json.dumps(manifest, indent=1).encode()} | {f"{i}.npy": data for i, data in enumerate(arrays)}
    with atomic(path) as scratch, zipfile.ZipFile(scratch, "w") as archive:
        for name, data in members.items():  # undated, so that the same record gives the same bytes
            archive.writestr(zipfile.ZipInfo(name), data, zipfile.ZIP_DEFLATED, compresslevel=1)


def read_archive(path: PathLike, kind: str, version: int, types: Iterable[type]) -> Any:
    try:
        with zipfile.ZipFile(path) as archive:
            if sum(member.file_size for member in archive.infolist()) > MAX_BYTES:
                raise ValueError("it unpacks to more than 1 GB")
            manifest = json.loads(archive.read(MANIFEST))
            if manifest["format"] != kind:
                raise ValueError("it holds something else")
            if manifest["format_version"] > version:
                raise InputError(
                    f"{path} has format version {manifest['format_version']}, from a newer longmark; this one reads "
                    f"up to {version}. Upgrade longmark."
                )
            arrays = [archive.read(f"{i}.npy") for i in range(manifest["arrays"])]
        if _digest(manifest["content"], arrays) != manifest["sha256"]:
            raise ValueError("its checksum is wrong")
        return _decode(manifest["content"], arrays, {record.__name__: record for record in types})
    except (InputError, FileNotFoundError, IsADirectoryError, PermissionError):
        raise
    except (
        zipfile.BadZipFile,
        tokenize.TokenError,
        ArithmeticError,
        MemoryError,
        zlib.error,
        EOFError,
        LookupError,
        OSError,
        RuntimeError,
        TypeError,
        ValueError,
    ) as error:
        raise InputError(f"{path} is damaged, or is not a {kind} ({error}). Copy or make it again.") from error


def _digest(content: object, arrays: list[bytes]) -> str:
    return hashlib.sha256(b"".join([json.dumps(content).encode(), *arrays])).hexdigest()


def _encode(value: Any, arrays: list[bytes]) -> Any:
    if isinstance(value, np.ndarray):
        buffer = io.BytesIO()
        np.save(buffer, value, allow_pickle=False)
        arrays.append(buffer.getvalue())
        return {"type": "array", "fields": len(arrays) - 1}
    if isinstance(value, pd.DataFrame):
        return {"type": "table", "fields": value.to_dict("list")}
    if dataclasses.is_dataclass(value):
        kind = type(value).__name__
        fields = {field.name: getattr(value, field.name) for field in dataclasses.fields(value)}
    elif hasattr(value, "_asdict"):
        kind, fields = type(value).__name__, value._asdict()
    elif isinstance(value, dict):
        kind, fields = "dict", value
    elif isinstance(value, tuple | list):
        return [_encode(item, arrays) for item in value]
    else:
        return value.item() if isinstance(value, np.generic) else value
    return {"type": kind, "fields": {name: _encode(item, arrays) for name, item in fields.items()}}


def _decode(value: Any, arrays: list[bytes], types: dict[str, type]) -> Any:
    if isinstance(value, list):
        return tuple(_decode(item, arrays, types) for item in value)
    if not isinstance(value, dict):
        return value
    kind, fields = value["type"], value["fields"]
    if kind == "array":
        return np.load(io.BytesIO(arrays[fields]), allow_pickle=False)
    if kind == "table":
        return pd.DataFrame(fields)
    decoded = {name: _decode(item, arrays, types) for name, item in dict(fields).items()}
    return decoded if kind == "dict" else types[kind](**decoded)
