"""A simulated cohort, shaped like ADNI1, with a planted truth."""

from longmark.simulation.drawing import Simulation, simulate

__all__ = ["Simulation", "simulate"]
