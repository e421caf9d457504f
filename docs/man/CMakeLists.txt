# Each man page is a template, which a program fills from the product's own tables.
add_executable(generate_man generate.cpp)
target_include_directories(generate_man PRIVATE ${PROJECT_SOURCE_DIR})
target_link_libraries(generate_man PRIVATE ibcheck_commands)
target_compile_options(generate_man PRIVATE -O0)
set_target_properties(generate_man PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR})

file(MAKE_DIRECTORY ${PROJECT_BINARY_DIR}/man)
foreach(page ibcheck.1 ibcheck.conf.5 ibcheck-formats.5 ibcheck-findings.7 spank_ibcheck.8)
  set(made ${PROJECT_BINARY_DIR}/man/${page})
  add_custom_command(OUTPUT ${made} COMMAND generate_man ${CMAKE_CURRENT_SOURCE_DIR}/${page}.in ${made}
                     DEPENDS generate_man ${page}.in VERBATIM)
  list(APPEND pages ${made})
endforeach()
add_custom_target(man ALL DEPENDS ${pages})
