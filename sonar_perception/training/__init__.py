"""Fitting networks in torch and exporting them as models."""
