# The OceanSim simulator's imaging sonar.
# Set image_topic, and fov, range_min and range_max as in the scene.
layout: polar
