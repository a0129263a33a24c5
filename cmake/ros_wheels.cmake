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
