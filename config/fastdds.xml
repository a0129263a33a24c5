<?xml version="1.0" encoding="UTF-8"?>
<!-- A review holds six images, more than the default 512 kB of shared memory, and would be sent twice. -->
<dds xmlns="http://www.eprosima.com">
  <profiles>
    <transport_descriptors>
      <transport_descriptor>
        <transport_id>roomy</transport_id>
        <type>SHM</type>
        <segment_size>4194304</segment_size>
      </transport_descriptor>
    </transport_descriptors>
    <participant profile_name="arm_harness" is_default_profile="true">
      <rtps><userTransports><transport_id>roomy</transport_id></userTransports></rtps>
    </participant>
  </profiles>
</dds>
