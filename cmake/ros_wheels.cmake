# The ROS wheels' CMake exports name include folders of the machine that built them, and CMake stops on
# a folder that does not exist. Pass this file as CMAKE_PROJECT_INCLUDE to drop them.
function(drop_missing_include_folders)
  get_directory_property(targets IMPORTED_TARGETS)
  foreach(target ${targets})
    get_target_property(folders ${target} INTERFACE_INCLUDE_DIRECTORIES)
    if(folders)
      set(kept)
      foreach(folder ${folders})
        if(EXISTS "${folder}" OR folder MATCHES "^\\$<")
          list(APPEND kept "${folder}")
        endif()
      endforeach()
      set_target_properties(${target} PROPERTIES INTERFACE_INCLUDE_DIRECTORIES "${kept}")
    endif()
  endforeach()
endfunction()

cmake_language(DEFER CALL drop_missing_include_folders)

# A library's files all include the same large headers, so compiling them together is several times faster.
function(compile_together)
  foreach(library generator_c generator_py typesupport_c typesupport_fastrtps_c typesupport_introspection_c)
    set_target_properties(${PROJECT_NAME}__rosidl_${library} PROPERTIES UNITY_BUILD ON UNITY_BUILD_BATCH_SIZE 0)
  endforeach()
  # The types' descriptions use the same static names as each other.
  get_target_property(descriptions ${PROJECT_NAME}__rosidl_generator_c SOURCES)
  list(FILTER descriptions INCLUDE REGEX "__description.c$")
  set_source_files_properties(${descriptions} PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)
endfunction()
cmake_language(DEFER CALL compile_together)

# Each of nine searches for Python would start it six times, which is half the time of configuring.
find_package(Python3 REQUIRED COMPONENTS Interpreter Development.Module NumPy)
file(WRITE "${CMAKE_BINARY_DIR}/found/FindPython3.cmake" "set(Python3_FOUND TRUE)")
list(PREPEND CMAKE_MODULE_PATH "${CMAKE_BINARY_DIR}/found")

# Most of the build time goes on what rclpy never loads: the C++ types, and two of three Python modules.
macro(generate_only_for_rclpy)
  list(FILTER AMENT_EXTENSIONS_rosidl_generate_idl_interfaces EXCLUDE REGEX "_cpp:")
  macro(rosidl_generator_py_get_typesupports names)
    set(${names} rosidl_typesupport_c)
  endmacro()
endmacro()
