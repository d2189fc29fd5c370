# Blueprint Oculus, ENSTABretagneRobotics/oculus_ros2: its Ping, which carries its geometry.
image_topic: /sonar/ping
