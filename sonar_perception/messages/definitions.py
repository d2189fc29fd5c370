"""Field layouts of the message packages that bags and pip installs may lack.

The bag reader registers them, and `make setup` builds ROS packages from them.
"""

REQUIRED_FIELDS = {
    "vision_msgs": {
        "Point2D": "float64 x; float64 y",
        "Pose2D": "Point2D position; float64 theta",
        "BoundingBox2D": "Pose2D center; float64 size_x; float64 size_y",
        "ObjectHypothesis": "string class_id; float64 score",
        "ObjectHypothesisWithPose": (
            "ObjectHypothesis hypothesis; geometry_msgs/PoseWithCovariance pose"
        ),
        "Detection2D": (
            "std_msgs/Header header; ObjectHypothesisWithPose[] results; BoundingBox2D bbox;"
            "string id"
        ),
        "Detection2DArray": "std_msgs/Header header; Detection2D[] detections",
        "BoundingBox3D": "geometry_msgs/Pose center; geometry_msgs/Vector3 size",
        "Detection3D": (
            "std_msgs/Header header; ObjectHypothesisWithPose[] results; BoundingBox3D bbox;"
            "string id"
        ),
        "Detection3DArray": "std_msgs/Header header; Detection3D[] detections",
        "Classification": "std_msgs/Header header; ObjectHypothesis[] results",
        "VisionInfo": (
            "std_msgs/Header header; string method; string database_location;int32 database_version"
        ),
    },
    "tf2_msgs": {"TFMessage": "geometry_msgs/TransformStamped[] transforms"},
    "marine_acoustic_msgs": {
        "PingInfo": (
            "float32 frequency; float32 sound_speed; float32[] tx_beamwidths;"
            "float32[] rx_beamwidths"
        ),
        "SonarImageData": "bool is_bigendian; uint32 dtype; uint32 beam_count; uint8[] data",
        "ProjectedSonarImage": (
            "std_msgs/Header header; PingInfo ping_info; geometry_msgs/Vector3[] beam_directions;"
            "float32[] ranges; SonarImageData image"
        ),
        "RawSonarImage": (
            "std_msgs/Header header; PingInfo ping_info; float32 sample_rate;"
            "uint32 samples_per_beam; uint32 sample0; float32[] tx_delays; float32[] tx_angles;"
            "float32[] rx_angles; SonarImageData image"
        ),
    },
}

OCULUS_PING_START = (
    "std_msgs/Header header; OculusFire fire_msg; uint32 ping_id; uint16 part_number;"
    "uint32 start_time; int16[] bearings; float64 range_resolution; uint32 num_ranges;"
    "uint32 num_beams;"
)
# Packages that come with a driver, and that only its users need.
DRIVER_FIELDS = {
    "acoustic_msgs": {
        "SonarImage": (
            "std_msgs/Header header; float32 frequency; float32 sound_speed;"
            "float32 azimuth_beamwidth; float32 elevation_beamwidth; float32[] azimuth_angles;"
            "float32[] elevation_angles; float32[] ranges; bool is_bigendian; uint8 data_size;"
            "uint8[] intensities"
        )
    },
    "oculus_interfaces": {
        "Ping": (
            "std_msgs/Header header; uint32 ping_id; uint32 ping_firing_date; float64 range;"
            "float64 gain_percent; float64 frequency; float64 speed_of_sound_used;"
            "float64 range_resolution; float64 temperature; float64 pressure; uint8 master_mode;"
            "bool has_gains; uint16 n_ranges; uint16 n_beams; uint32 step; uint8 sample_size;"
            "int16[] bearings; uint8[] ping_data"
        )
    },
    "sonar_oculus": {
        "OculusFire": (
            "std_msgs/Header header; uint8 mode; uint8 gamma; uint8 flags; float64 range;"
            "float64 gain; float64 speed_of_sound; float64 salinity"
        ),
        "OculusPing": f"{OCULUS_PING_START} sensor_msgs/CompressedImage ping",
        "OculusPingUncompressed": f"{OCULUS_PING_START} sensor_msgs/Image ping",
    },
}
MESSAGE_FIELDS = REQUIRED_FIELDS | DRIVER_FIELDS


def definition(layout: str) -> str:
    """A layout as the text of a .msg file."""
    return "".join(f"{line.strip()}\n" for line in layout.split(";"))
