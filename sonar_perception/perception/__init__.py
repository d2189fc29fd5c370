"""From a frame to detections, free of ROS and torch."""
