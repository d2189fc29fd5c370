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
      <builtin>
        <discovery_config>
          <!-- With the usual five, one start in three waits 3 s to find its driver. -->
          <initialAnnouncements>
            <count>20</count>
            <period><sec>0</sec><nanosec>100000000</nanosec></period>
          </initialAnnouncements>
        </discovery_config>
      </builtin>
    </rtps>
  </participant>
</profiles>
