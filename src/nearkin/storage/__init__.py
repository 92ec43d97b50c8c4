"""Files on disk: the array container, plain data, and writes that are whole or not at all."""
