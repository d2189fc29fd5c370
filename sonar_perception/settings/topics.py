"""The names of the topics, relative to the node's namespace."""

DEFAULT_IMAGE_TOPIC = "sonar/image"
REGIONS_TOPIC, TEACH_TOPIC, INFO_TOPIC = "sonar/regions", "sonar/teach", "sonar/info"
FEATURES_TOPIC, CLASSES_TOPIC = "sonar/features", "sonar/classes"
DETECTIONS_TOPIC, OVERLAY_TOPIC, MARKERS_TOPIC = (
    "sonar/detections",
    "sonar/overlay",
    "sonar/markers",
)
