"""Classes as an outcome: a diagnosis, a label, or progression by a horizon."""
