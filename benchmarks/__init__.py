"""The figures in the docs. They need SONAR_DATA, and the timings need an idle machine."""
