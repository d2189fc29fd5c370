# Teledyne BlueView, schvarcz/blueview_ros (ROS 1): a fan of 16-bit amplitudes.
# Since its commit 6bff7b4 the driver publishes no image. Run an earlier one, or restore the lines
# for image_pub in blueview_ros_node.cpp. Set range_max to get positions.
image_topic: sonar_image
layout: fan
intensity: linear
