# The DAVE simulator, Field-Robotics-Lab/nps_uw_multibeam_sonar. The topic begins with the
# simulated sonar's name. The other two settings serve its coloured fan, on sonar_image.
image_topic: /blueview_p900/sonar_image_raw
layout: fan
colormap: hot
