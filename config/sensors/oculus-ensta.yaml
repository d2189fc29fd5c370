# Blueprint Oculus, ENSTABretagneRobotics/oculus_ros2: its fan on white.
# Set range_max to get positions. The driver draws the beams evenly over a fixed angle, which bends
# bearings by several degrees: prefer oculus-ensta-ping.
image_topic: /sonar/image
layout: fan
