"""Simulated sonar pictures, for the demo, the tests and pre-training."""
