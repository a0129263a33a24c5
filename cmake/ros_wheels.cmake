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

# These files all include the same large C++ headers, so compiling them together is several times faster.
function(compile_type_support_together)
  set_target_properties(${PROJECT_NAME}__rosidl_typesupport_fastrtps_c
    PROPERTIES UNITY_BUILD ON UNITY_BUILD_BATCH_SIZE 40)
endfunction()
cmake_language(DEFER CALL compile_type_support_together)
