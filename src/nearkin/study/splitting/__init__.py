"""Reserving the rows to score on."""
