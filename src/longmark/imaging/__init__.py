"""From brain images to the region table."""

from longmark.imaging.extraction import extract

__all__ = ["extract"]
