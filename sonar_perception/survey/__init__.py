"""From tracked detections and poses to one contact for each object, on a map."""
