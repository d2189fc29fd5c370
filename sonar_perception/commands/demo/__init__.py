"""The whole workflow in under a minute: teach, fly a survey, read the report."""
