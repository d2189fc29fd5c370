# The DAVE simulator for ROS 2, IOES-Lab/dave, which sends decibels as floats.
# Set full_scale to the level that should be white.
image_topic: /sensor/multibeam_sonar/sonar_image_raw
intensity: db
