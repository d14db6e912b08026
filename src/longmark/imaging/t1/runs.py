"""Running each scan in a process of its own, once: a crash costs one scan, and finished work is found again."""

from __future__ import annotations

import hashlib
import json
import os
import subprocess
import sys
from dataclasses import asdict, dataclass, field
from pathlib import Path
from tempfile import TemporaryDirectory

from longmark.errors import InputError, require_extra
from longmark.files import atomic
from longmark.imaging.image_files import stem_of
from longmark.imaging.volumes import read_volume

WORKER = (sys.executable, "-P", "-m", "longmark.imaging.t1.worker")
# ANTs repeats its results only with a seed and one thread.
REPEATABLE = dict.fromkeys(
    ("ANTS_RANDOM_SEED", "ITK_GLOBAL_DEFAULT_NUMBER_OF_THREADS", "OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS"), "1"
)


@dataclass(frozen=True)
class Run:
    """What became of a scan. `problem` is empty if it passed; `picture` and `grey_matter` are file names."""

    problem: str
    picture: str = ""
    grey_matter: str = ""
    figures: dict[str, float] = field(default_factory=dict)

    def save(self, path: Path) -> None:
        with atomic(path) as scratch:
            scratch.write_text(json.dumps(asdict(self)))


class Runs:
    """A folder of runs, each named after its scan's content and the code that processed it."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder
        code = b"".join(path.read_bytes() for path in sorted(Path(__file__).parent.glob("*.py")))
        self._pipeline = code + require_extra("ants", "t1").__version__.encode()

    def process(self, image: Path) -> Run:
        try:
            name = self._name(image)
        except InputError as error:
            return Run(problem=str(error))
        if run := self._finished(name):
            return run
        with TemporaryDirectory() as scratch:
            ended = subprocess.run(
                [*WORKER, image, self.folder, name],
                env=os.environ | REPEATABLE | {"TMPDIR": scratch},
                capture_output=True,
                text=True,
                errors="replace",
            )
        cause = ended.stderr.strip().rpartition("\n")[2] or "no message; if memory ran out, lower --jobs"
        return self._finished(name) or Run(problem=f"Processing stopped with status {ended.returncode} ({cause}).")

    def _name(self, image: Path) -> str:
        voxels, affine = read_volume(image)
        digest = hashlib.sha256(self._pipeline + repr(voxels.shape).encode() + affine.tobytes())
        digest.update(voxels.tobytes("F"))
        return f"{stem_of(image)[:150]}_{digest.hexdigest()[:12]}"

    def _finished(self, name: str) -> Run | None:
        record = self.folder / f"{name}.json"
        if not record.exists():
            return None
        run = Run(**json.loads(record.read_text()))
        return run if all((self.folder / file).exists() for file in (run.picture, run.grey_matter) if file) else None
