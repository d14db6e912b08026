"""The time to an event as an outcome, with censoring and a competing event."""
