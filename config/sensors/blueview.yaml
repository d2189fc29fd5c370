# Teledyne BlueView, schvarcz/blueview_ros: a 16-bit fan with its apex at the bottom centre.
# Set range_max to get positions.
image_topic: sonar_image
layout: fan
intensity: display
