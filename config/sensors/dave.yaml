# The DAVE simulator, Field-Robotics-Lab/nps_uw_multibeam_sonar: its sonar message or its fan.
layout: fan
colormap: hot
