find_package(Threads REQUIRED)
find_package(PkgConfig REQUIRED)
find_package(fmt REQUIRED)
find_package(CLI11 REQUIRED)
pkg_check_modules(jsoncpp REQUIRED IMPORTED_TARGET jsoncpp)
pkg_check_modules(libarchive REQUIRED IMPORTED_TARGET libarchive>=3.3.3)
pkg_check_modules(zlib REQUIRED IMPORTED_TARGET zlib)
pkg_check_modules(re2 REQUIRED IMPORTED_TARGET re2)
# Some releases' pkg-config file asks for C++11, which would override the project's standard.
set_property(TARGET PkgConfig::re2 PROPERTY INTERFACE_COMPILE_OPTIONS "")

# By file, because vendors' OFED and Slurm's own builds do not all ship pkg-config files.
function(find_c_library name header)
  find_path(${name}_INCLUDE_DIR ${header} HINTS ${ARGN} PATH_SUFFIXES include)
  find_library(${name}_LIBRARY ${name} HINTS ${ARGN} PATH_SUFFIXES lib64 lib lib/${CMAKE_LIBRARY_ARCHITECTURE})
  if(NOT ${name}_INCLUDE_DIR OR NOT ${name}_LIBRARY)
    message(FATAL_ERROR "lib${name} or its header ${header} is missing. scripts/setup lists the packages needed.")
  endif()
  add_library(${name}::${name} UNKNOWN IMPORTED)
  set_target_properties(${name}::${name} PROPERTIES IMPORTED_LOCATION ${${name}_LIBRARY}
                                                    INTERFACE_INCLUDE_DIRECTORIES ${${name}_INCLUDE_DIR})
endfunction()

set(SLURM_ROOT "" CACHE PATH "The prefix of a Slurm that is installed outside /usr")
find_c_library(slurm slurm/spank.h ${SLURM_ROOT})
find_c_library(munge munge.h)
find_c_library(nettle nettle/hmac.h)
find_c_library(mnl libmnl/libmnl.h)
find_c_library(ibverbs infiniband/verbs.h)
find_c_library(ibumad infiniband/umad.h)
find_c_library(ibmad infiniband/mad.h)

# Slurm loads only a plugin that was built for its own release, such as 22.05.
file(STRINGS ${slurm_INCLUDE_DIR}/slurm/slurm_version.h version_line REGEX "define SLURM_VERSION_NUMBER")
string(REGEX MATCH "0x[0-9a-fA-F]+" version_number "${version_line}")
math(EXPR SLURM_MAJOR "${version_number} >> 16")
math(EXPR SLURM_MINOR "(${version_number} >> 8) & 255")
string(REGEX REPLACE "\\.([0-9])$" ".0\\1" SLURM_RELEASE "${SLURM_MAJOR}.${SLURM_MINOR}")
message(STATUS "Building for Slurm ${SLURM_RELEASE}")
