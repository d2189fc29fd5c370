"""Progress and warnings from library code. The command line shows both on stderr."""

import logging

log = logging.getLogger("sonar_perception")
report = log.info
warn = log.warning
