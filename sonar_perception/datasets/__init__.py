"""Labelled crops: reading, building and splitting them."""
