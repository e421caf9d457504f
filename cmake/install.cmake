install(TARGETS spank_ibcheck LIBRARY DESTINATION ${MODULE_DIR} COMPONENT plugin)
install(FILES ${PROJECT_BINARY_DIR}/man/spank_ibcheck.8 DESTINATION ${CMAKE_INSTALL_MANDIR}/man8 COMPONENT plugin)
install(FILES LICENSE DESTINATION ${CMAKE_INSTALL_DOCDIR}-plugin RENAME copyright COMPONENT plugin)

set(CMAKE_INSTALL_DEFAULT_COMPONENT_NAME command)
install(TARGETS ibcheck ibcheck-admin RUNTIME DESTINATION ${CMAKE_INSTALL_BINDIR})
install(TARGETS ibcheck_slurm RUNTIME DESTINATION ${MODULE_DIR})

# One script under three names.
file(RELATIVE_PATH LIBEXEC_TO_BIN ${CMAKE_INSTALL_FULL_LIBEXECDIR}/ibcheck ${CMAKE_INSTALL_FULL_BINDIR})
configure_file(etc/entry-point.in entry-point @ONLY)
foreach(hook prolog epilog health)
  install(PROGRAMS ${PROJECT_BINARY_DIR}/entry-point DESTINATION ${CMAKE_INSTALL_LIBEXECDIR}/ibcheck RENAME ${hook})
endforeach()

# Examples only: installing turns nothing on, and an upgrade has no configuration to overwrite.
install(FILES etc/ibcheck.conf etc/nhc.conf etc/alerts.yml etc/grafana.json etc/rsyslog.conf etc/job_submit.lua
        DESTINATION ${CMAKE_INSTALL_DATADIR}/ibcheck)
install(PROGRAMS etc/notify-mail etc/notify-webhook DESTINATION ${CMAKE_INSTALL_DATADIR}/ibcheck)
set(LOGROTATE_DIR ${CMAKE_INSTALL_DATADIR}/ibcheck/logrotate.d CACHE STRING "Packages use /etc/logrotate.d")
install(FILES etc/logrotate DESTINATION ${LOGROTATE_DIR} RENAME ibcheck)
install(FILES etc/bash-completion DESTINATION ${CMAKE_INSTALL_DATADIR}/bash-completion/completions RENAME ibcheck)
install(FILES ${PROJECT_BINARY_DIR}/man/ibcheck.1 DESTINATION ${CMAKE_INSTALL_MANDIR}/man1)
install(FILES ${PROJECT_BINARY_DIR}/man/ibcheck.conf.5 ${PROJECT_BINARY_DIR}/man/ibcheck-formats.5
        DESTINATION ${CMAKE_INSTALL_MANDIR}/man5)
install(FILES ${PROJECT_BINARY_DIR}/man/ibcheck-findings.7 DESTINATION ${CMAKE_INSTALL_MANDIR}/man7)
install(FILES README.md CHANGELOG.md CONTRIBUTING.md DESTINATION ${CMAKE_INSTALL_DOCDIR})
install(FILES LICENSE DESTINATION ${CMAKE_INSTALL_DOCDIR} RENAME copyright)
install(DIRECTORY docs DESTINATION ${CMAKE_INSTALL_DOCDIR} PATTERN man EXCLUDE)

include(packaging/deb.cmake)
