<?xml version="1.0"?>
<!-- ALOHA's two ViperX 300 S arms, as frames only: enough to show a policy's joints as paths, not to drive or simulate.
     Joint axes and limits are Trossen's published figures. The bases face each other 0.938 m apart, as in gym-aloha.
     The origin is on the table half way between them, with x towards the right arm. -->
<robot name="aloha" xmlns:xacro="http://www.ros.org/wiki/xacro">
  <link name="table"/>

  <xacro:macro name="hinge" params="side name after xyz axis low_deg high_deg">
    <link name="${side}_${name}_link"/>
    <joint name="${side}_${name}" type="revolute">
      <parent link="${side}_${after}_link"/><child link="${side}_${name}_link"/><origin xyz="${xyz}"/><axis xyz="${axis}"/>
      <limit lower="${radians(low_deg)}" upper="${radians(high_deg)}" velocity="${pi}" effort="10"/>
    </joint>
  </xacro:macro>

  <xacro:macro name="arm" params="side x yaw">
    <link name="${side}_base_link"/>
    <joint name="${side}_mount" type="fixed">
      <parent link="table"/><child link="${side}_base_link"/><origin xyz="${x} 0 0" rpy="0 0 ${yaw}"/>
    </joint>
    <xacro:hinge side="${side}" name="waist" after="base" xyz="0 0 0" axis="0 0 1" low_deg="-180" high_deg="180"/>
    <xacro:hinge side="${side}" name="shoulder" after="waist" xyz="0 0 0.12705" axis="0 1 0" low_deg="-106" high_deg="72"/>
    <xacro:hinge side="${side}" name="elbow" after="shoulder" xyz="0.05955 0 0.3" axis="0 1 0" low_deg="-101" high_deg="92"/>
    <xacro:hinge side="${side}" name="forearm_roll" after="elbow" xyz="0 0 0" axis="1 0 0" low_deg="-180" high_deg="180"/>
    <xacro:hinge side="${side}" name="wrist_angle" after="forearm_roll" xyz="0.3 0 0" axis="0 1 0" low_deg="-107" high_deg="128"/>
    <xacro:hinge side="${side}" name="wrist_rotate" after="wrist_angle" xyz="0 0 0" axis="1 0 0" low_deg="-180" high_deg="180"/>
    <!-- Between the pads of ALOHA's own fingers, which are longer than the maker's: 1 cm short of their tips. -->
    <link name="${side}_tool"/>
    <joint name="${side}_tool_mount" type="fixed">
      <parent link="${side}_wrist_rotate_link"/><child link="${side}_tool"/><origin xyz="0.2135 0 0" rpy="0 ${pi / 2} 0"/>
    </joint>
  </xacro:macro>

  <xacro:arm side="left" x="-0.469" yaw="0"/>
  <xacro:arm side="right" x="0.469" yaw="${pi}"/>
</robot>
