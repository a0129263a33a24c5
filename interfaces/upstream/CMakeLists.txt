# Builds the folder named by -DPACKAGE as a ROS package of that name. Only the wheel does this:
# a ROS install has the real packages, and these copies have the same type hashes.
cmake_minimum_required(VERSION 3.20)
project(${PACKAGE})

find_package(ament_cmake REQUIRED)
find_package(rosidl_default_generators REQUIRED)
foreach(name ${USES})
  find_package(${name} REQUIRED)
endforeach()

# hatch_build.py works on a copy of this folder, so the checkout keeps its one package.xml.
configure_file(package.xml.in "${CMAKE_CURRENT_SOURCE_DIR}/package.xml" @ONLY)

generate_only_for_rclpy()  # from cmake/ros_wheels.cmake
set(folder "${CMAKE_CURRENT_SOURCE_DIR}/${PACKAGE}")
file(GLOB types RELATIVE "${folder}" "${folder}/msg/*.msg" "${folder}/action/*.action")
list(TRANSFORM types PREPEND "${folder}:")
rosidl_generate_interfaces(${PACKAGE} ${types} DEPENDENCIES ${USES})
ament_package()
