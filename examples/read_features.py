"""Print the shape of each frame's features. Row i belongs to detection i."""

import rclpy
from cv_bridge import CvBridge
from sensor_msgs.msg import Image


def on_features(message: Image) -> None:
    if message.height:  # A frame with no detection has no rows.
        features = CvBridge().imgmsg_to_cv2(message)
        print(message.header.stamp.sec, features.shape, flush=True)


if __name__ == "__main__":
    rclpy.init()
    node = rclpy.create_node("read_features")
    node.create_subscription(Image, "sonar/features", on_features, 10)
    rclpy.spin(node)
