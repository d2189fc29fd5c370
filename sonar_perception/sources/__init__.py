"""Recordings that yield frames."""
