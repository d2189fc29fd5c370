"""The whole workflow in a few seconds: teach, detect, track."""
