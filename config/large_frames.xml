<?xml version="1.0" encoding="UTF-8"?>
<!-- Fast DDS's own shared-memory segment is smaller than one large frame.
     Start the driver with FASTRTPS_DEFAULT_PROFILES_FILE set to this file.
     UDP stays on, so other hosts still see every topic. -->
<profiles xmlns="http://www.eprosima.com/XMLSchemas/fastRTPS_Profiles">
  <transport_descriptors>
    <transport_descriptor>
      <transport_id>large_segment</transport_id>
      <type>SHM</type>
      <segment_size>8388608</segment_size>
    </transport_descriptor>
    <transport_descriptor>
      <transport_id>other_hosts</transport_id>
      <type>UDPv4</type>
    </transport_descriptor>
  </transport_descriptors>
  <participant profile_name="large_frames" is_default_profile="true">
    <rtps>
      <userTransports>
        <transport_id>large_segment</transport_id>
        <transport_id>other_hosts</transport_id>
      </userTransports>
      <useBuiltinTransports>false</useBuiltinTransports>
    </rtps>
  </participant>
</profiles>
