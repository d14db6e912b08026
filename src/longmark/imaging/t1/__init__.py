"""From a raw T1 scan to a modulated grey-matter map. Only `runs` works without ANTsPy."""
