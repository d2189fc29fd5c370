"""From a frame to tracked detections. The node and every command share it."""
