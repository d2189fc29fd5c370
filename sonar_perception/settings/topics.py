"""The names of the topics, relative to the node's namespace."""

DEFAULT_IMAGE_TOPIC = "sonar/image"
REGIONS_TOPIC = "sonar/regions"

FEATURES_TOPIC = "sonar/features"
CLASSES_TOPIC = "sonar/classes"
DETECTIONS_TOPIC = "sonar/detections"
OVERLAY_TOPIC = "sonar/overlay"
MARKERS_TOPIC = "sonar/markers"
INFO_TOPIC = "sonar/info"

TEACH_TOPIC = "sonar/teach"
TEACH_FRAME_TOPIC = "sonar/teach_frame"
RELABEL_TOPIC = "sonar/relabel"
FORGET_TOPIC = "sonar/forget"
RECEIPTS_TOPIC = "sonar/receipts"

CONTACTS_TOPIC = "sonar/contacts"
CONTACT_MARKERS_TOPIC = "sonar/contact_markers"
ALERTS_TOPIC = "sonar/alerts"
