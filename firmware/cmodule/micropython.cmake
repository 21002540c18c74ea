add_library(usermod_ftm INTERFACE)
target_sources(usermod_ftm INTERFACE ${CMAKE_CURRENT_LIST_DIR}/modftm.c)
target_link_libraries(usermod INTERFACE usermod_ftm)
