cmake_minimum_required(VERSION 3.20)
project(arm_harness_ros)

option(FOR_WHEEL "hatch_build.py is calling, and ships the Python package itself" OFF)

find_package(ament_cmake REQUIRED)
find_package(rosidl_default_generators REQUIRED)
find_package(geometry_msgs REQUIRED)
find_package(sensor_msgs REQUIRED)

if(FOR_WHEEL)
  generate_only_for_rclpy()  # from cmake/ros_wheels.cmake
endif()

set(folder "${CMAKE_CURRENT_SOURCE_DIR}/interfaces")
file(GLOB types RELATIVE "${folder}" CONFIGURE_DEPENDS
  "${folder}/msg/*.msg" "${folder}/srv/*.srv" "${folder}/action/*.action")
list(TRANSFORM types PREPEND "${folder}:")
rosidl_generate_interfaces(${PROJECT_NAME} ${types} DEPENDENCIES geometry_msgs sensor_msgs)

install(DIRECTORY launch DESTINATION share/${PROJECT_NAME} PATTERN __pycache__ EXCLUDE)

if(NOT FOR_WHEEL)
  find_package(ament_cmake_python REQUIRED)
  ament_get_python_install_dir(python_dir)
  install(DIRECTORY src/arm_harness DESTINATION ${python_dir} PATTERN __pycache__ EXCLUDE)
  install(DIRECTORY config urdf interfaces DESTINATION ${python_dir}/arm_harness/data)
  # bin/ puts the command on PATH, and lib/ lets `ros2 run` find it.
  install(PROGRAMS cmake/arm-harness DESTINATION bin)
  install(PROGRAMS cmake/arm-harness DESTINATION lib/${PROJECT_NAME})
endif()

ament_export_dependencies(rosidl_default_runtime)
ament_package()
