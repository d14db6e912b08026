"""Looking up names, such as classes and sites, in data that may write them in another case."""

from collections.abc import Sequence

import numpy as np
import pandas as pd


def positions_in(known: Sequence[str], values: pd.Series | np.ndarray) -> np.ndarray:
    """Each value's position among the known names, or -1. The exact spelling comes first."""
    folded = {name.casefold(): position for position, name in enumerate(known)}
    exact = {name: position for position, name in enumerate(known)}
    codes, distinct = pd.factorize(values)
    positions = [exact.get(name, folded.get(name.casefold(), -1)) for name in map(str, distinct)]
    return np.array([*positions, -1])[codes]  # a missing value's code is -1
