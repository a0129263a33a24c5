<?xml version="1.0"?>
<!-- The SO-101 follower arm. Joint frames, joint ranges, link masses and the servos' torque are the figures
     that TheRobotStudio publishes in its SO-ARM100 repository (Apache-2.0), for the calibration whose zero is
     the middle of each range. The shapes are boxes of the parts' sizes. Inertias and speeds are estimates. -->
<robot name="so101" xmlns:xacro="http://www.ros.org/wiki/xacro">
  <!-- Some drivers call the joints shoulder_pan_joint and so on. -->
  <xacro:arg name="joint_suffix" default=""/>

  <material name="light"><color rgba="0.88 0.88 0.88 1"/></material>
  <material name="dark"><color rgba="0.4 0.4 0.4 1"/></material>

  <!-- A box between two corners, in millimetres. -->
  <xacro:macro name="part" params="x0 x1 y0 y1 z0 z1 colour:=light">
    <xacro:property name="centre" value="${(x0 + x1) / 2000} ${(y0 + y1) / 2000} ${(z0 + z1) / 2000}"/>
    <xacro:property name="size" value="${(x1 - x0) / 1000} ${(y1 - y0) / 1000} ${(z1 - z0) / 1000}"/>
    <visual><origin xyz="${centre}"/><geometry><box size="${size}"/></geometry><material name="${colour}"/></visual>
    <collision><origin xyz="${centre}"/><geometry><box size="${size}"/></geometry></collision>
  </xacro:macro>

  <xacro:macro name="mass" params="kg at inertia">
    <inertial>
      <origin xyz="${at}"/><mass value="${kg}"/>
      <inertia ixx="${inertia}" iyy="${inertia}" izz="${inertia}" ixy="0" ixz="0" iyz="0"/>
    </inertial>
  </xacro:macro>

  <xacro:macro name="servo" params="name parent child xyz rpy lower upper">
    <joint name="${name}$(arg joint_suffix)" type="revolute">
      <parent link="${parent}"/><child link="${child}"/><origin xyz="${xyz}" rpy="${rpy}"/>
      <axis xyz="0 0 1"/><limit lower="${lower}" upper="${upper}" velocity="3" effort="2.94"/>
    </joint>
  </xacro:macro>

  <link name="base_link">
    <xacro:mass kg="0.147" at="0.014 0 0.033" inertia="1.3e-4"/>
    <xacro:part x0="-22" x1="64" y0="-55" y1="55" z0="0" z1="14" colour="dark"/>
    <xacro:part x0="-31" x1="53" y0="-25" y1="25" z0="14" z1="68" colour="dark"/>
  </link>

  <xacro:servo name="shoulder_pan" parent="base_link" child="shoulder_link"
    xyz="0.0388353 0 0.0624" rpy="${pi} 0 ${-pi}" lower="-1.91986" upper="1.91986"/>
  <link name="shoulder_link">
    <xacro:mass kg="0.1" at="-0.031 0 -0.025" inertia="6e-5"/>
    <xacro:part x0="-48" x1="12" y0="-23" y1="23" z0="-38" z1="46"/>
    <xacro:part x0="-43" x1="-18" y0="-20" y1="20" z0="-64" z1="-38" colour="dark"/>
  </link>

  <xacro:servo name="shoulder_lift" parent="shoulder_link" child="upper_arm_link"
    xyz="-0.0303992 -0.0182778 -0.0542" rpy="${-pi/2} ${-pi/2} 0" lower="-1.74533" upper="1.74533"/>
  <link name="upper_arm_link">
    <xacro:mass kg="0.103" at="-0.09 -0.008 0.018" inertia="1.1e-4"/>
    <xacro:part x0="-130" x1="12" y0="-12" y1="12" z0="-13" z1="53"/>
    <xacro:part x0="-125" x1="-100" y0="-38" y1="-12" z0="-1" z1="38" colour="dark"/>
  </link>

  <xacro:servo name="elbow_flex" parent="upper_arm_link" child="lower_arm_link"
    xyz="-0.11257 -0.028 0" rpy="0 0 ${pi/2}" lower="-1.69" upper="1.69"/>
  <link name="lower_arm_link">
    <xacro:mass kg="0.104" at="-0.098 0.003 0.018" inertia="1.1e-4"/>
    <xacro:part x0="-119" x1="12" y0="-12" y1="12" z0="-12" z1="52"/>
    <xacro:part x0="-145" x1="-100" y0="-7" y1="18" z0="-1" z1="38" colour="dark"/>
  </link>

  <xacro:servo name="wrist_flex" parent="lower_arm_link" child="wrist_link"
    xyz="-0.1349 0.0052 0" rpy="0 0 ${-pi/2}" lower="-1.65806" upper="1.65806"/>
  <link name="wrist_link">
    <xacro:mass kg="0.079" at="0 -0.039 0.028" inertia="3e-5"/>
    <xacro:part x0="-18" x1="16" y0="-61" y1="12" z0="-9" z1="53"/>
  </link>

  <xacro:servo name="wrist_roll" parent="wrist_link" child="gripper_link"
    xyz="0 -0.0611 0.0181" rpy="${pi/2} 0.0486795 ${pi}" lower="-2.74385" upper="2.84121"/>
  <!-- The fixed jaw is part of this link. It points along -z, and its face steps back from the tip. -->
  <link name="gripper_link">
    <xacro:mass kg="0.087" at="0 0 -0.025" inertia="3.5e-5"/>
    <xacro:part x0="-35" x1="30" y0="-26" y1="24" z0="-36" z1="0"/>
    <xacro:part x0="-32" x1="-12" y0="-11" y1="11" z0="-70" z1="-36" colour="dark"/>
    <xacro:part x0="-23" x1="-10" y0="-8" y1="8" z0="-90" z1="-70" colour="dark"/>
    <xacro:part x0="-16" x1="-7.9" y0="-6" y1="6" z0="-104" z1="-90" colour="dark"/>
  </link>

  <xacro:servo name="gripper" parent="gripper_link" child="jaw_link"
    xyz="0.0202 0.0188 -0.0234" rpy="${pi/2} 0 0" lower="-0.174533" upper="1.74533"/>
  <link name="jaw_link">
    <xacro:mass kg="0.012" at="-0.002 -0.03 0.019" inertia="5e-6"/>
    <xacro:part x0="-10" x1="10" y0="-22" y1="10" z0="-5" z1="43"/>
    <xacro:part x0="-8.3" x1="6" y0="-60" y1="-22" z0="10" z1="28" colour="dark"/>
    <xacro:part x0="-10.3" x1="3" y0="-70" y1="-60" z0="12" z1="26" colour="dark"/>
    <xacro:part x0="-12.3" x1="-3" y0="-82" y1="-70" z0="13" z1="25" colour="dark"/>
  </link>
</robot>
