# Blueprint Oculus, ENSTABretagneRobotics/oculus_ros2: a fan on white.
# Set range_max to get positions.
image_topic: /sonar/image
layout: fan
