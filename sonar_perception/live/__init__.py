"""What a running node keeps track of. None of it needs ROS."""
