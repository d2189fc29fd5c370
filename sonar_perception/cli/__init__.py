"""One thin module per command. Heavy imports stay inside functions, so --help is quick."""
