"""The table of the papers' experiments."""

from longmark.papers import enrichment_paper, selection_paper

SUITES = {"enrichment": enrichment_paper.SUITE, "selection": selection_paper.SUITE}
