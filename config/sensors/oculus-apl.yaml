# Blueprint Oculus, apl-ocean-engineering/oculus_sonar_driver. The message carries its geometry.
# The driver puts the port beam at +y, which its message type defines as starboard.
image_topic: /oculus/sonar_image
y_is_port: true
