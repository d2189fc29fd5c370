"""Plain rclpy nodes to compare with: `echo` answers at once, and `eager` runs resnet20-96."""

import array
import sys
from contextlib import suppress

import numpy as np
import rclpy
from sensor_msgs.msg import Image


def main(kind: str) -> None:
    if kind == "eager":
        from sonar_perception import load_model
        from sonar_perception.training.eager import eager_encoder

        network = eager_encoder(load_model("resnet20-96").encoder)

    def answer(message: Image) -> None:
        reply = Image(header=message.header)
        if kind == "eager":
            image = np.frombuffer(message.data, np.uint8).reshape(message.height, message.width)
            reply.data = array.array("B", network([image[200:296, 100:196]])["flatten_5"].tobytes())
        features.publish(reply)

    rclpy.init()
    node = rclpy.create_node(kind)
    features = node.create_publisher(Image, "sonar/features", 10)
    node.create_subscription(Image, "sonar/image", answer, 10)
    with suppress(KeyboardInterrupt, rclpy.executors.ExternalShutdownException):
        rclpy.spin(node)


if __name__ == "__main__":
    main(sys.argv[1])
