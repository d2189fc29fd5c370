# The ROS 2 derivative of the DAVE simulator, which sends decibels as floats.
# Set full_scale to the level that should be white.
intensity: db
