"""One sonar frame: its pixels, its geometry, and how messages become one."""
