# The Stonefish simulator's forward-looking sonar, whose frame is a camera's.
# Set image_topic to the scenario's topic followed by /image, and fov, range_min and range_max.
layout: polar
far_first: true
intensity: display
axes: optical
