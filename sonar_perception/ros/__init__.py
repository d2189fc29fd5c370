"""The ROS 2 adapters. Only this package imports rclpy."""
