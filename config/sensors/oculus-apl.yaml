# Blueprint Oculus, the apl-ocean-engineering driver. The message carries its geometry.
image_topic: sonar_image
intensity: display
