find_package(Java REQUIRED COMPONENTS Runtime)
find_file(ANTLR_JAR antlr4.jar PATH_SUFFIXES lib share/java REQUIRED)
find_path(ANTLR_INCLUDE_DIR antlr4-runtime.h PATH_SUFFIXES antlr4-runtime REQUIRED)
find_library(ANTLR_LIBRARY NAMES libantlr4-runtime.a antlr4-runtime REQUIRED)

set(generated "${CMAKE_CURRENT_BINARY_DIR}/generated")
file(GLOB grammars CONFIGURE_DEPENDS *.g4)
add_custom_command(
  OUTPUT "${generated}/embedded"
  BYPRODUCTS "${generated}/grammar/syntax/rule.h" "${generated}/grammar/syntax/automaton_data.h"
  COMMAND "${Java_JAVA_EXECUTABLE}" -XX:TieredStopAtLevel=1 -XX:+UseSerialGC -jar "${ANTLR_JAR}" -Werror -no-listener
          -o "${generated}/antlr" ClickHouse.g4
  COMMAND "${CMAKE_COMMAND}" "-DINTERP=${generated}/antlr/ClickHouse.interp" "-DOUT=${generated}/grammar/syntax"
          -P embed.cmake
  COMMAND "${CMAKE_COMMAND}" -E touch "${generated}/embedded"
  DEPENDS ${grammars} embed.cmake
  WORKING_DIRECTORY "${CMAKE_CURRENT_SOURCE_DIR}"
  COMMENT "Compiling the grammar"
  VERBATIM)

# What must exist before any file can be compiled or linted.
add_custom_target(generated_headers DEPENDS "${generated}/embedded")

chgate_library(grammar USES chgate_common)
add_dependencies(chgate_grammar generated_headers)
target_include_directories(chgate_grammar PUBLIC "${generated}")
target_include_directories(chgate_grammar SYSTEM PRIVATE "${ANTLR_INCLUDE_DIR}")
target_link_libraries(chgate_grammar PRIVATE "${ANTLR_LIBRARY}")
