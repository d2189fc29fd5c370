# The Stonefish simulator's forward-looking sonar.
# Set image_topic, and fov, range_min and range_max as in the scenario file.
layout: polar
far_first: true
intensity: display
