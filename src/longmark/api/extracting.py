"""`longmark extract`."""

from collections.abc import Iterable
from pathlib import Path
from typing import Any

import pandas as pd

from longmark import imaging
from longmark.files import PathLike


def extract(
    images: PathLike | Iterable[PathLike] | None,
    atlas: PathLike,
    out: PathLike | None = None,
    *,
    manifest: PathLike | pd.DataFrame | None = None,
    **options: Any,
) -> pd.DataFrame:
    """Regional grey matter, one row a scan. `manifest` may be a file; see `longmark.imaging.extract` for the rest."""
    if manifest is None or isinstance(manifest, pd.DataFrame):
        return imaging.extract(images, atlas, out, manifest=manifest, **options)
    from longmark.readers import read_text_table

    return imaging.extract(
        images, atlas, out, manifest=read_text_table(Path(manifest)), manifest_path=manifest, **options
    )
