# ARIS Explorer 3000, polar topic of constructor-robotics/docker-sonar-soundmetrics-aris.
# The image does not carry its range window: set range_min and range_max.
image_topic: /soundmetrics_aris3000/image/polar/raw
layout: polar
fov: 30.3
vertical_fov: 14
