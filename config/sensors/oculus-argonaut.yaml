# Blueprint Oculus, sonar_oculus of jake3991/Argonaut (ROS 1). The message carries its geometry.
# For an M1200d, set image_topic to /sonar_oculus_node/M1200d/ping.
image_topic: /sonar_oculus_node/M750d/ping
