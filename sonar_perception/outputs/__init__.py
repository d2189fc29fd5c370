"""Detections as messages, pictures and files. None of it needs ROS."""
