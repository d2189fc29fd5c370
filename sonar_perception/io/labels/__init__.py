"""Boxes and their labels, from the formats that labelling tools write."""
