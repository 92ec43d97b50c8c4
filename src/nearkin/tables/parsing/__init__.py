"""From a column's cells to its type and values."""
