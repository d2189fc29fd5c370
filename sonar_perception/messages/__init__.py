"""ROS message definitions, serialisation and conversions, without rclpy."""
