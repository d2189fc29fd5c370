# Copy this, and pass it as params_file:=FILE. The node reference lists every parameter.
/**:
  ros__parameters:
    model: default
    image_topic: sonar/image
    regions: detect
    threads: 1
