<?xml version="1.0"?>
<!-- Universal Robots UR5e with the hand of panda.urdf. Joint frames and limits are the maker's published figures.
     Shapes and inertias are simple approximations. MuJoCo and Pinocchio both read this file. -->
<robot name="ur5e">
  <material name="light"><color rgba="0.88 0.88 0.88 1"/></material>
  <material name="dark"><color rgba="0.4 0.4 0.4 1"/></material>
  <link name="base_link">
    <inertial><origin xyz="0 0 0.05"/><mass value="4"/><inertia ixx="0.008" iyy="0.008" izz="0.008" ixy="0" ixz="0" iyz="0"/></inertial>
    <visual><origin xyz="0 0 0.0495" rpy="0 0 0"/><geometry><cylinder radius="0.075" length="0.097"/></geometry><material name="dark"/></visual>
    <collision><origin xyz="0 0 0.0495" rpy="0 0 0"/><geometry><cylinder radius="0.075" length="0.097"/></geometry></collision>
  </link>
  <joint name="shoulder_pan_joint" type="revolute">
    <parent link="base_link"/><child link="shoulder_link"/><origin xyz="0 0 0.1625" rpy="0 0 3.14159265358979"/>
    <axis xyz="0 0 1"/><limit lower="-6.283185" upper="6.283185" velocity="3.141593" effort="150"/>
  </joint>
  <link name="shoulder_link">
    <inertial><origin xyz="0 0 0"/><mass value="3.761"/><inertia ixx="0.01" iyy="0.01" izz="0.01" ixy="0" ixz="0" iyz="0"/></inertial>
    <visual><origin xyz="0 0 0.002" rpy="0 0 0"/><geometry><cylinder radius="0.06" length="0.13"/></geometry><material name="light"/></visual>
    <collision><origin xyz="0 0 0.002" rpy="0 0 0"/><geometry><cylinder radius="0.06" length="0.13"/></geometry></collision>
    <visual><origin xyz="0 -0.035 0" rpy="1.5708 0 0"/><geometry><cylinder radius="0.058" length="0.07"/></geometry><material name="light"/></visual>
    <collision><origin xyz="0 -0.035 0" rpy="1.5708 0 0"/><geometry><cylinder radius="0.058" length="0.07"/></geometry></collision>
  </link>
  <joint name="shoulder_lift_joint" type="revolute">
    <parent link="shoulder_link"/><child link="upper_arm_link"/><origin xyz="0 0 0" rpy="1.5707963267949 0 0"/>
    <axis xyz="0 0 1"/><limit lower="-6.283185" upper="6.283185" velocity="3.141593" effort="150"/>
  </joint>
  <link name="upper_arm_link">
    <inertial><origin xyz="-0.2125 0 0.138"/><mass value="8.058"/><inertia ixx="0.13" iyy="0.13" izz="0.13" ixy="0" ixz="0" iyz="0"/></inertial>
    <visual><origin xyz="0 0 0.138" rpy="0 0 0"/><geometry><cylinder radius="0.06" length="0.135"/></geometry><material name="dark"/></visual>
    <collision><origin xyz="0 0 0.138" rpy="0 0 0"/><geometry><cylinder radius="0.06" length="0.135"/></geometry></collision>
    <visual><origin xyz="-0.2125 0 0.138" rpy="0 1.5708 0"/><geometry><cylinder radius="0.045" length="0.425"/></geometry><material name="light"/></visual>
    <collision><origin xyz="-0.2125 0 0.138" rpy="0 1.5708 0"/><geometry><cylinder radius="0.045" length="0.425"/></geometry></collision>
    <visual><origin xyz="-0.425 0 0.138" rpy="0 0 0"/><geometry><cylinder radius="0.06" length="0.135"/></geometry><material name="dark"/></visual>
    <collision><origin xyz="-0.425 0 0.138" rpy="0 0 0"/><geometry><cylinder radius="0.06" length="0.135"/></geometry></collision>
  </link>
  <joint name="elbow_joint" type="revolute">
    <parent link="upper_arm_link"/><child link="forearm_link"/><origin xyz="-0.425 0 0" rpy="0 0 0"/>
    <axis xyz="0 0 1"/><limit lower="-3.141593" upper="3.141593" velocity="3.141593" effort="150"/>
  </joint>
  <link name="forearm_link">
    <inertial><origin xyz="-0.2 0 0.007"/><mass value="2.846"/><inertia ixx="0.03" iyy="0.03" izz="0.03" ixy="0" ixz="0" iyz="0"/></inertial>
    <visual><origin xyz="0 0 0.017" rpy="0 0 0"/><geometry><cylinder radius="0.058" length="0.105"/></geometry><material name="light"/></visual>
    <collision><origin xyz="0 0 0.017" rpy="0 0 0"/><geometry><cylinder radius="0.058" length="0.105"/></geometry></collision>
    <visual><origin xyz="-0.1961 0 0.007" rpy="0 1.5708 0"/><geometry><cylinder radius="0.038" length="0.3922"/></geometry><material name="light"/></visual>
    <collision><origin xyz="-0.1961 0 0.007" rpy="0 1.5708 0"/><geometry><cylinder radius="0.038" length="0.3922"/></geometry></collision>
    <visual><origin xyz="-0.3922 0 0.014" rpy="0 0 0"/><geometry><cylinder radius="0.04" length="0.115"/></geometry><material name="dark"/></visual>
    <collision><origin xyz="-0.3922 0 0.014" rpy="0 0 0"/><geometry><cylinder radius="0.04" length="0.115"/></geometry></collision>
  </link>
  <joint name="wrist_1_joint" type="revolute">
    <parent link="forearm_link"/><child link="wrist_1_link"/><origin xyz="-0.3922 0 0.1333" rpy="0 0 0"/>
    <axis xyz="0 0 1"/><limit lower="-6.283185" upper="6.283185" velocity="3.141593" effort="28"/>
  </joint>
  <link name="wrist_1_link">
    <inertial><origin xyz="0 0 0"/><mass value="1.37"/><inertia ixx="0.003" iyy="0.003" izz="0.003" ixy="0" ixz="0" iyz="0"/></inertial>
    <visual><origin xyz="0 0 -0.03" rpy="0 0 0"/><geometry><cylinder radius="0.038" length="0.062"/></geometry><material name="light"/></visual>
    <collision><origin xyz="0 0 -0.03" rpy="0 0 0"/><geometry><cylinder radius="0.038" length="0.062"/></geometry></collision>
    <visual><origin xyz="0 0.002 0" rpy="1.5708 0 0"/><geometry><cylinder radius="0.04" length="0.112"/></geometry><material name="light"/></visual>
    <collision><origin xyz="0 0.002 0" rpy="1.5708 0 0"/><geometry><cylinder radius="0.04" length="0.112"/></geometry></collision>
  </link>
  <joint name="wrist_2_joint" type="revolute">
    <parent link="wrist_1_link"/><child link="wrist_2_link"/><origin xyz="0 -0.0997 0" rpy="1.5707963267949 0 0"/>
    <axis xyz="0 0 1"/><limit lower="-6.283185" upper="6.283185" velocity="3.141593" effort="28"/>
  </joint>
  <link name="wrist_2_link">
    <inertial><origin xyz="0 0 0"/><mass value="1.3"/><inertia ixx="0.003" iyy="0.003" izz="0.003" ixy="0" ixz="0" iyz="0"/></inertial>
    <visual><origin xyz="0 0 -0.023" rpy="0 0 0"/><geometry><cylinder radius="0.038" length="0.046"/></geometry><material name="light"/></visual>
    <collision><origin xyz="0 0 -0.023" rpy="0 0 0"/><geometry><cylinder radius="0.038" length="0.046"/></geometry></collision>
    <visual><origin xyz="0 -0.002 0" rpy="1.5708 0 0"/><geometry><cylinder radius="0.04" length="0.108"/></geometry><material name="dark"/></visual>
    <collision><origin xyz="0 -0.002 0" rpy="1.5708 0 0"/><geometry><cylinder radius="0.04" length="0.108"/></geometry></collision>
  </link>
  <joint name="wrist_3_joint" type="revolute">
    <parent link="wrist_2_link"/><child link="wrist_3_link"/><origin xyz="0 0.0996 0" rpy="-1.5707963267949 0 0"/>
    <axis xyz="0 0 1"/><limit lower="-6.283185" upper="6.283185" velocity="3.141593" effort="28"/>
  </joint>
  <link name="wrist_3_link">
    <inertial><origin xyz="0 0 -0.023"/><mass value="0.365"/><inertia ixx="0.0003" iyy="0.0003" izz="0.0003" ixy="0" ixz="0" iyz="0"/></inertial>
    <visual><origin xyz="0 0 -0.024" rpy="0 0 0"/><geometry><cylinder radius="0.038" length="0.048"/></geometry><material name="light"/></visual>
    <collision><origin xyz="0 0 -0.024" rpy="0 0 0"/><geometry><cylinder radius="0.038" length="0.048"/></geometry></collision>
  </link>
  <joint name="tool0_joint" type="fixed">
    <parent link="wrist_3_link"/><child link="tool0"/><origin xyz="0 0 0" rpy="0 0 0"/>
  </joint>
  <link name="tool0"/>
  <joint name="hand_joint" type="fixed">
    <parent link="tool0"/><child link="hand"/><origin xyz="0 0 0" rpy="0 0 0"/>
  </joint>
  <link name="hand">
    <inertial><origin xyz="0 0 0.03"/><mass value="0.73"/><inertia ixx="0.002" iyy="0.002" izz="0.002" ixy="0" ixz="0" iyz="0"/></inertial>
    <visual><origin xyz="0 0 0.033"/><geometry><box size="0.056 0.2 0.066"/></geometry><material name="light"/></visual>
    <collision><origin xyz="0 0 0.033"/><geometry><box size="0.056 0.2 0.066"/></geometry></collision>
  </link>
  <joint name="hand_tcp_joint" type="fixed">
    <parent link="hand"/><child link="hand_tcp"/><origin xyz="0 0 0.1034" rpy="0 0 0"/>
  </joint>
  <link name="hand_tcp"/>
  <joint name="finger_joint1" type="prismatic">
    <parent link="hand"/><child link="leftfinger"/><origin xyz="0 0 0.0584" rpy="0 0 0"/>
    <axis xyz="0 1 0"/><limit lower="0" upper="0.04" velocity="0.2" effort="20"/>
  </joint>
  <link name="leftfinger">
    <inertial><origin xyz="0 0.006 0.027"/><mass value="0.03"/><inertia ixx="1e-05" iyy="1e-05" izz="1e-05" ixy="0" ixz="0" iyz="0"/></inertial>
    <visual><origin xyz="0 0.006 0.027"/><geometry><box size="0.018 0.012 0.052"/></geometry><material name="dark"/></visual>
    <collision><origin xyz="0 0.006 0.027"/><geometry><box size="0.018 0.012 0.052"/></geometry></collision>
  </link>
  <joint name="finger_joint2" type="prismatic">
    <parent link="hand"/><child link="rightfinger"/><origin xyz="0 0 0.0584" rpy="0 0 0"/>
    <axis xyz="0 -1 0"/><limit lower="0" upper="0.04" velocity="0.2" effort="20"/><mimic joint="finger_joint1"/>
  </joint>
  <link name="rightfinger">
    <inertial><origin xyz="0 -0.006 0.027"/><mass value="0.03"/><inertia ixx="1e-05" iyy="1e-05" izz="1e-05" ixy="0" ixz="0" iyz="0"/></inertial>
    <visual><origin xyz="0 -0.006 0.027"/><geometry><box size="0.018 0.012 0.052"/></geometry><material name="dark"/></visual>
    <collision><origin xyz="0 -0.006 0.027"/><geometry><box size="0.018 0.012 0.052"/></geometry></collision>
  </link>
</robot>
