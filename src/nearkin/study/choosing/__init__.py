"""Choosing the metric and the settings, on training rows alone."""
