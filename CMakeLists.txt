cmake_minimum_required(VERSION 3.20)
project(ibcheck VERSION 0.2.0 DESCRIPTION "Keeps Slurm jobs off broken InfiniBand" LANGUAGES C CXX)

include(CTest)
include(GNUInstallDirs)

if(NOT CMAKE_BUILD_TYPE AND NOT CMAKE_CONFIGURATION_TYPES)
  set(CMAKE_BUILD_TYPE Release CACHE STRING "The kind of build" FORCE)
  set(CMAKE_CXX_FLAGS_RELEASE "-O2" CACHE STRING "" FORCE)
endif()
# Each folder is compiled as one file, which takes a third of the time. The names that are local to one file are then
# seen by the next, so they must differ within a folder.
option(CMAKE_UNITY_BUILD "Compile each folder as one file" ON)
set(CMAKE_UNITY_BUILD_BATCH_SIZE 0)
set(CMAKE_C_STANDARD 11)
set(CMAKE_CXX_STANDARD 17)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bin)
set(CMAKE_LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/lib)
add_compile_options(-Wall -Wextra -Wconversion -Wno-missing-field-initializers -fstack-protector-strong
                    $<$<CXX_COMPILER_ID:GNU>:-Wshadow=local>)
add_compile_definitions(_GLIBCXX_ASSERTIONS)
add_link_options(LINKER:--as-needed)

include(cmake/dependencies.cmake)

# The command finds its modules, and the plugin its command, by these steps.
set(MODULE_DIR ${CMAKE_INSTALL_LIBDIR}/ibcheck)
file(RELATIVE_PATH BIN_TO_MODULE ${CMAKE_INSTALL_FULL_BINDIR} ${CMAKE_INSTALL_FULL_LIBDIR}/ibcheck)
file(RELATIVE_PATH BIN_TO_LIBEXEC ${CMAKE_INSTALL_FULL_BINDIR} ${CMAKE_INSTALL_FULL_LIBEXECDIR}/ibcheck)
file(RELATIVE_PATH PLUGIN_TO_BIN ${CMAKE_INSTALL_FULL_LIBDIR}/ibcheck ${CMAKE_INSTALL_FULL_BINDIR})

# One library for each folder. It may use only the folders above it.
function(add_part name folder)
  file(GLOB_RECURSE sources CONFIGURE_DEPENDS ${folder}/*.cpp)
  list(FILTER sources EXCLUDE REGEX /lib/slurm/helper/)
  add_library(ibcheck_${name} STATIC ${sources})
  target_include_directories(ibcheck_${name} PUBLIC include lib)
  target_link_libraries(ibcheck_${name} PUBLIC ${ARGN})
  if(NOT name STREQUAL base)
    target_precompile_headers(ibcheck_${name} REUSE_FROM ibcheck_base)
  endif()
endfunction()

set(common_headers <algorithm> <array> <chrono> <filesystem> <functional> <future> <map> <memory> <optional> <random>
    <set> <string> <variant> <vector> <fmt/format.h> <json/value.h>)
add_part(base lib/base PkgConfig::jsoncpp fmt::fmt Threads::Threads)
target_link_libraries(ibcheck_base PUBLIC $<$<AND:$<CXX_COMPILER_ID:GNU>,$<VERSION_LESS:$<CXX_COMPILER_VERSION>,9>>:stdc++fs>)
# Parsing these is most of the work on a small file.
target_precompile_headers(ibcheck_base PRIVATE ${common_headers})
set_property(SOURCE lib/base/install.cpp PROPERTY COMPILE_DEFINITIONS
             IBCHECK_VERSION="${PROJECT_VERSION}" IBCHECK_SLURM_RELEASE="${SLURM_RELEASE}"
             BIN_TO_MODULE="${BIN_TO_MODULE}" BIN_TO_LIBEXEC="${BIN_TO_LIBEXEC}")
add_part(model lib/model ibcheck_base)
add_part(config lib/config ibcheck_model)
add_part(judge lib/judge ibcheck_config)
add_part(observe lib/observe ibcheck_model ibverbs::ibverbs ibmad::ibmad ibumad::ibumad mnl::mnl ${CMAKE_DL_LIBS})
add_part(scheduler lib/slurm ibcheck_config)
set_property(SOURCE lib/slurm/child.cpp PROPERTY COMPILE_DEFINITIONS SLURM_BIN="${slurm_INCLUDE_DIR}/../bin")
add_part(node lib/node ibcheck_judge ibcheck_observe ibcheck_scheduler)
add_part(rpc lib/rpc ibcheck_node munge::munge nettle::nettle)
add_part(act lib/act ibcheck_rpc)
add_part(pairtest lib/pairtest ibcheck_act)
add_part(repair lib/repair ibcheck_pairtest)
add_part(prolog prolog ibcheck_repair)
add_part(epilog epilog ibcheck_repair)
add_part(watch lib/watch ibcheck_repair)
add_part(agent lib/agent ibcheck_prolog ibcheck_epilog ibcheck_watch)
add_part(view lib/view ibcheck_node)
add_part(report lib/report ibcheck_agent ibcheck_view PkgConfig::libarchive PkgConfig::zlib)
add_part(explain lib/explain ibcheck_report PkgConfig::re2)
add_part(settings lib/settings ibcheck_agent ibcheck_view)
add_part(doctor lib/doctor ibcheck_report)
add_part(fabric lib/fabric ibcheck_report PkgConfig::re2 ibnetdisc::ibnetdisc)

add_part(cli cli/node ibcheck_agent ibcheck_view CLI11::CLI11)
add_part(commands cli/admin ibcheck_cli ibcheck_doctor ibcheck_explain ibcheck_fabric ibcheck_settings)

add_executable(ibcheck cli/main/ibcheck.cpp)
target_link_libraries(ibcheck PRIVATE ibcheck_cli)
add_executable(ibcheck-admin cli/main/admin.cpp)
target_link_libraries(ibcheck-admin PRIVATE ibcheck_commands)
add_dependencies(ibcheck ibcheck-admin)

add_executable(ibcheck_slurm lib/slurm/helper/main.cpp lib/slurm/helper/controller.cpp lib/slurm/helper/accounting.cpp)
target_link_libraries(ibcheck_slurm PRIVATE ibcheck_scheduler slurm::slurm)
target_precompile_headers(ibcheck_slurm REUSE_FROM ibcheck_base)
# The run path finds the libslurm of a Slurm outside /usr.
set_target_properties(ibcheck_slurm PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${CMAKE_LIBRARY_OUTPUT_DIRECTORY}
                                               INSTALL_RPATH_USE_LINK_PATH ON)

add_library(spank_ibcheck MODULE spank/plugin.c spank/option.c spank/agent.c spank/call.c spank/hook.c spank/step.c)
target_include_directories(spank_ibcheck PRIVATE include lib)
target_include_directories(spank_ibcheck SYSTEM PRIVATE ${slurm_INCLUDE_DIR})
target_compile_definitions(spank_ibcheck PRIVATE _GNU_SOURCE PLUGIN_TO_BIN="${PLUGIN_TO_BIN}")
target_link_libraries(spank_ibcheck PRIVATE ${CMAKE_DL_LIBS})
# Slurm's symbols come from whichever program loads it.
target_link_options(spank_ibcheck PRIVATE LINKER:-z,lazy LINKER:--version-script=${PROJECT_SOURCE_DIR}/spank/exports.map)
set_target_properties(spank_ibcheck PROPERTIES PREFIX "")

add_subdirectory(docs/man)
include(cmake/install.cmake)

if(BUILD_TESTING)
  add_subdirectory(tests)
endif()
