"""From a file's bytes to named columns of cells."""
