<?xml version="1.0"?>
<!-- Franka Research 3 with its hand. Joint frames and limits are the maker's published figures.
     Shapes and inertias are simple approximations. MuJoCo and Pinocchio both read this file. -->
<robot name="fr3">
  <material name="light"><color rgba="0.88 0.88 0.88 1"/></material>
  <material name="dark"><color rgba="0.4 0.4 0.4 1"/></material>
  <link name="fr3_link0">
    <inertial><origin xyz="0 0 0.06"/><mass value="2.9"/><inertia ixx="0.01" iyy="0.01" izz="0.01" ixy="0" ixz="0" iyz="0"/></inertial>
    <visual><origin xyz="0 0 0.0705" rpy="0 0 0"/><geometry><cylinder radius="0.08" length="0.139"/></geometry><material name="dark"/></visual>
    <collision><origin xyz="0 0 0.0705" rpy="0 0 0"/><geometry><cylinder radius="0.08" length="0.139"/></geometry></collision>
  </link>
  <joint name="fr3_joint1" type="revolute">
    <parent link="fr3_link0"/><child link="fr3_link1"/><origin xyz="0 0 0.333" rpy="0 0 0"/>
    <axis xyz="0 0 1"/><limit lower="-2.7437" upper="2.7437" velocity="2.62" effort="87"/>
  </joint>
  <link name="fr3_link1">
    <inertial><origin xyz="0 0 -0.07"/><mass value="4.9"/><inertia ixx="0.03" iyy="0.03" izz="0.03" ixy="0" ixz="0" iyz="0"/></inertial>
    <visual><origin xyz="0 0 -0.095" rpy="0 0 0"/><geometry><cylinder radius="0.058" length="0.19"/></geometry><material name="light"/></visual>
    <collision><origin xyz="0 0 -0.095" rpy="0 0 0"/><geometry><cylinder radius="0.058" length="0.19"/></geometry></collision>
  </link>
  <joint name="fr3_joint2" type="revolute">
    <parent link="fr3_link1"/><child link="fr3_link2"/><origin xyz="0 0 0" rpy="-1.5707963267949 0 0"/>
    <axis xyz="0 0 1"/><limit lower="-1.7837" upper="1.7837" velocity="2.62" effort="87"/>
  </joint>
  <link name="fr3_link2">
    <inertial><origin xyz="0 -0.07 0"/><mass value="2.7"/><inertia ixx="0.02" iyy="0.02" izz="0.02" ixy="0" ixz="0" iyz="0"/></inertial>
    <visual><origin xyz="0 0 0" rpy="0 0 0"/><geometry><cylinder radius="0.06" length="0.15"/></geometry><material name="light"/></visual>
    <collision><origin xyz="0 0 0" rpy="0 0 0"/><geometry><cylinder radius="0.06" length="0.15"/></geometry></collision>
    <visual><origin xyz="0 -0.095 0" rpy="1.5708 0 0"/><geometry><cylinder radius="0.055" length="0.19"/></geometry><material name="light"/></visual>
    <collision><origin xyz="0 -0.095 0" rpy="1.5708 0 0"/><geometry><cylinder radius="0.055" length="0.19"/></geometry></collision>
  </link>
  <joint name="fr3_joint3" type="revolute">
    <parent link="fr3_link2"/><child link="fr3_link3"/><origin xyz="0 -0.316 0" rpy="1.5707963267949 0 0"/>
    <axis xyz="0 0 1"/><limit lower="-2.9007" upper="2.9007" velocity="2.62" effort="87"/>
  </joint>
  <link name="fr3_link3">
    <inertial><origin xyz="0.03 0 -0.05"/><mass value="3.2"/><inertia ixx="0.02" iyy="0.02" izz="0.02" ixy="0" ixz="0" iyz="0"/></inertial>
    <visual><origin xyz="0.04125 0 -0.0625" rpy="0 0.583373 0"/><geometry><cylinder radius="0.052" length="0.1498"/></geometry><material name="light"/></visual>
    <collision><origin xyz="0.04125 0 -0.0625" rpy="0 0.583373 0"/><geometry><cylinder radius="0.052" length="0.1498"/></geometry></collision>
  </link>
  <joint name="fr3_joint4" type="revolute">
    <parent link="fr3_link3"/><child link="fr3_link4"/><origin xyz="0.0825 0 0" rpy="1.5707963267949 0 0"/>
    <axis xyz="0 0 1"/><limit lower="-3.0421" upper="-0.1518" velocity="2.62" effort="87"/>
  </joint>
  <link name="fr3_link4">
    <inertial><origin xyz="-0.05 0.08 0"/><mass value="3.5"/><inertia ixx="0.02" iyy="0.02" izz="0.02" ixy="0" ixz="0" iyz="0"/></inertial>
    <visual><origin xyz="0 0 0" rpy="0 0 0"/><geometry><cylinder radius="0.055" length="0.14"/></geometry><material name="light"/></visual>
    <collision><origin xyz="0 0 0" rpy="0 0 0"/><geometry><cylinder radius="0.055" length="0.14"/></geometry></collision>
    <visual><origin xyz="-0.04125 0.0625 0" rpy="-1.5708 -0.583373 0.583373"/><geometry><cylinder radius="0.05" length="0.1498"/></geometry><material name="light"/></visual>
    <collision><origin xyz="-0.04125 0.0625 0" rpy="-1.5708 -0.583373 0.583373"/><geometry><cylinder radius="0.05" length="0.1498"/></geometry></collision>
  </link>
  <joint name="fr3_joint5" type="revolute">
    <parent link="fr3_link4"/><child link="fr3_link5"/><origin xyz="-0.0825 0.384 0" rpy="-1.5707963267949 0 0"/>
    <axis xyz="0 0 1"/><limit lower="-2.8065" upper="2.8065" velocity="5.26" effort="12"/>
  </joint>
  <link name="fr3_link5">
    <inertial><origin xyz="0 0 -0.11"/><mass value="1.3"/><inertia ixx="0.02" iyy="0.02" izz="0.02" ixy="0" ixz="0" iyz="0"/></inertial>
    <visual><origin xyz="0 0 -0.13" rpy="0 0 0"/><geometry><cylinder radius="0.043" length="0.26"/></geometry><material name="light"/></visual>
    <collision><origin xyz="0 0 -0.13" rpy="0 0 0"/><geometry><cylinder radius="0.043" length="0.26"/></geometry></collision>
  </link>
  <joint name="fr3_joint6" type="revolute">
    <parent link="fr3_link5"/><child link="fr3_link6"/><origin xyz="0 0 0" rpy="1.5707963267949 0 0"/>
    <axis xyz="0 0 1"/><limit lower="0.5445" upper="4.5169" velocity="4.18" effort="12"/>
  </joint>
  <link name="fr3_link6">
    <inertial><origin xyz="0.05 0 0"/><mass value="1.6"/><inertia ixx="0.004" iyy="0.004" izz="0.004" ixy="0" ixz="0" iyz="0"/></inertial>
    <visual><origin xyz="0 0 0" rpy="0 0 0"/><geometry><cylinder radius="0.048" length="0.1"/></geometry><material name="light"/></visual>
    <collision><origin xyz="0 0 0" rpy="0 0 0"/><geometry><cylinder radius="0.048" length="0.1"/></geometry></collision>
    <visual><origin xyz="0.044 0 0" rpy="0 1.5708 0"/><geometry><cylinder radius="0.04" length="0.088"/></geometry><material name="light"/></visual>
    <collision><origin xyz="0.044 0 0" rpy="0 1.5708 0"/><geometry><cylinder radius="0.04" length="0.088"/></geometry></collision>
  </link>
  <joint name="fr3_joint7" type="revolute">
    <parent link="fr3_link6"/><child link="fr3_link7"/><origin xyz="0.088 0 0" rpy="1.5707963267949 0 0"/>
    <axis xyz="0 0 1"/><limit lower="-3.0159" upper="3.0159" velocity="5.26" effort="12"/>
  </joint>
  <link name="fr3_link7">
    <inertial><origin xyz="0 0 0.06"/><mass value="0.7"/><inertia ixx="0.002" iyy="0.002" izz="0.002" ixy="0" ixz="0" iyz="0"/></inertial>
    <visual><origin xyz="0 0 0.0335" rpy="0 0 0"/><geometry><cylinder radius="0.043" length="0.147"/></geometry><material name="light"/></visual>
    <collision><origin xyz="0 0 0.0335" rpy="0 0 0"/><geometry><cylinder radius="0.043" length="0.147"/></geometry></collision>
  </link>
  <joint name="fr3_hand_joint" type="fixed">
    <parent link="fr3_link7"/><child link="fr3_hand"/><origin xyz="0 0 0.107" rpy="0 0 -0.78539816339745"/>
  </joint>
  <link name="fr3_hand">
    <inertial><origin xyz="0 0 0.03"/><mass value="0.73"/><inertia ixx="0.002" iyy="0.002" izz="0.002" ixy="0" ixz="0" iyz="0"/></inertial>
    <visual><origin xyz="0 0 0.033"/><geometry><box size="0.056 0.2 0.066"/></geometry><material name="light"/></visual>
    <collision><origin xyz="0 0 0.033"/><geometry><box size="0.056 0.2 0.066"/></geometry></collision>
  </link>
  <joint name="fr3_hand_tcp_joint" type="fixed">
    <parent link="fr3_hand"/><child link="fr3_hand_tcp"/><origin xyz="0 0 0.1034" rpy="0 0 0"/>
  </joint>
  <link name="fr3_hand_tcp"/>
  <joint name="fr3_finger_joint1" type="prismatic">
    <parent link="fr3_hand"/><child link="fr3_leftfinger"/><origin xyz="0 0 0.0584" rpy="0 0 0"/>
    <axis xyz="0 1 0"/><limit lower="0" upper="0.04" velocity="0.2" effort="20"/>
  </joint>
  <link name="fr3_leftfinger">
    <inertial><origin xyz="0 0.006 0.027"/><mass value="0.03"/><inertia ixx="1e-05" iyy="1e-05" izz="1e-05" ixy="0" ixz="0" iyz="0"/></inertial>
    <visual><origin xyz="0 0.006 0.027"/><geometry><box size="0.018 0.012 0.052"/></geometry><material name="dark"/></visual>
    <collision><origin xyz="0 0.006 0.027"/><geometry><box size="0.018 0.012 0.052"/></geometry></collision>
  </link>
  <joint name="fr3_finger_joint2" type="prismatic">
    <parent link="fr3_hand"/><child link="fr3_rightfinger"/><origin xyz="0 0 0.0584" rpy="0 0 0"/>
    <axis xyz="0 -1 0"/><limit lower="0" upper="0.04" velocity="0.2" effort="20"/><mimic joint="fr3_finger_joint1"/>
  </joint>
  <link name="fr3_rightfinger">
    <inertial><origin xyz="0 -0.006 0.027"/><mass value="0.03"/><inertia ixx="1e-05" iyy="1e-05" izz="1e-05" ixy="0" ixz="0" iyz="0"/></inertial>
    <visual><origin xyz="0 -0.006 0.027"/><geometry><box size="0.018 0.012 0.052"/></geometry><material name="dark"/></visual>
    <collision><origin xyz="0 -0.006 0.027"/><geometry><box size="0.018 0.012 0.052"/></geometry></collision>
  </link>
</robot>
