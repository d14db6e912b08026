"""The steps before a model. Each learns from training subjects only, and is a frozen record of plain arrays."""
