<?xml version="1.0" encoding="UTF-8"?>
<dds xmlns="http://www.eprosima.com">
  <profiles>
    <transport_descriptors>
      <transport_descriptor>
        <transport_id>roomy</transport_id>
        <type>SHM</type>
        <!-- A review holds six images, more than the default 512 kB, and would be sent twice. -->
        <segment_size>4194304</segment_size>
      </transport_descriptor>
    </transport_descriptors>
    <participant profile_name="arm_harness" is_default_profile="true">
      <rtps>
        <userTransports><transport_id>roomy</transport_id></userTransports>
        <builtin>
          <discovery_config>
            <!-- Nodes that start together can miss the default half second of these, and then wait 3 s. -->
            <initialAnnouncements>
              <count>15</count>
              <period><sec>0</sec><nanosec>200000000</nanosec></period>
            </initialAnnouncements>
          </discovery_config>
        </builtin>
      </rtps>
    </participant>
  </profiles>
</dds>
