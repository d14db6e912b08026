"""Splitters, the plan, the runner, results and comparisons."""
