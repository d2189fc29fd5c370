"""The files inside a bag, each read as far as it can be."""
