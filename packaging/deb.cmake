# Two Debian packages, which packaging/build-deb makes: the plugin alone, for login nodes, and the rest.
set(PACKAGE_RELEASE 1 CACHE STRING "The packages' own revision")
set(CPACK_GENERATOR DEB)
set(CPACK_PACKAGE_CONTACT "The ibcheck maintainers")
set(CPACK_STRIP_FILES ON)
set(CPACK_DEB_COMPONENT_INSTALL ON)
set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
set(CPACK_DEBIAN_PACKAGE_SECTION admin)
set(CPACK_DEBIAN_PACKAGE_SHLIBDEPS ON)
# Slurm's release comes first, so that a rebuild for a later Slurm is an upgrade.
set(CPACK_DEBIAN_PACKAGE_RELEASE slurm${SLURM_RELEASE}+${PACKAGE_RELEASE})

# Slurm skips a plugin of another release, and jobs then run unchecked. These are Debian's and SchedMD's names.
math(EXPR next_minor "${SLURM_MINOR} + 1")
foreach(package slurm-wlm-basic-plugins slurm-smd)
  list(APPEND other_releases "${package} (<< ${SLURM_RELEASE})" "${package} (>= ${SLURM_MAJOR}.${next_minor})")
endforeach()
list(JOIN other_releases ", " CPACK_DEBIAN_PLUGIN_PACKAGE_BREAKS)
set(CPACK_DEBIAN_PLUGIN_PACKAGE_NAME ibcheck-plugin)
set(CPACK_DEBIAN_PLUGIN_DESCRIPTION "The SPANK plugin alone, which gives login nodes the --ib-check option.")

set(CPACK_DEBIAN_COMMAND_PACKAGE_NAME ibcheck)
set(CPACK_DEBIAN_COMMAND_DESCRIPTION "The checks and reports, for compute nodes and administrators.")
set(CPACK_DEBIAN_COMMAND_PACKAGE_DEPENDS
    "ibcheck-plugin (= ${PROJECT_VERSION}-${CPACK_DEBIAN_PACKAGE_RELEASE}), ibverbs-providers")
set(CPACK_DEBIAN_COMMAND_PACKAGE_CONTROL_EXTRA ${CMAKE_CURRENT_LIST_DIR}/conffiles)
include(CPack)
