# Tritech Gemini 1200ikd, jakebonney10/gemini_sonar_driver.
# The driver reverses its bearing table and not its pixels, which leaves the first beam on the left.
# If `inspect` shows stripes instead of a scene, set beam_major to true.
image_topic: /gemini/raw_sonar_image
vertical_fov: 20
