"""The two papers: their experiments, tables and figures."""
