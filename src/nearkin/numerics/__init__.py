"""Compiled sums and products whose bits depend on neither batch, threads nor CPU; binning and sampling."""
