# Tritech Gemini 1200ik, MateusPedrosa/gemini_ros2_driver.
# The image carries no range: set range_max.
image_topic: sonar/image
layout: polar
fov: 120
beam_spacing: sine
vertical_fov: 20
