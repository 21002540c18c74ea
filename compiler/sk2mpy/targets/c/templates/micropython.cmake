${hash_header}
add_library(usermod_${name} INTERFACE)
target_sources(usermod_${name} INTERFACE $${CMAKE_CURRENT_LIST_DIR}/binding.c)
target_link_libraries(usermod INTERFACE usermod_${name})
