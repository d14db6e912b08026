"""From brain images to the region table."""
