"""A score as an outcome: forecast at later visits, or estimated from the other features of its time."""
