"""Each command's work, in a module of its name."""
