"""Files in and out: sources, label formats, bags, CSV, and writing without loss."""
