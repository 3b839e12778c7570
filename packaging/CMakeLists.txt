# What is installed, and the packages. Component `weft` is the product. Component `opensm` adds
# OpenSM's name and units, and replaces that package. Neither has a script that starts anything.

set(unit_dir lib/systemd/system)

install(TARGETS weft DESTINATION ${CMAKE_INSTALL_BINDIR})
install(TARGETS weftd DESTINATION ${CMAKE_INSTALL_SBINDIR})
install(FILES completion.bash RENAME weft
        DESTINATION ${CMAKE_INSTALL_DATADIR}/bash-completion/completions)
install(FILES completion.bash RENAME weftd
        DESTINATION ${CMAKE_INSTALL_DATADIR}/bash-completion/completions)
install(PROGRAMS slurm/prolog slurm/epilog DESTINATION ${CMAKE_INSTALL_DATADIR}/weft/slurm)
install(FILES sysusers.conf RENAME weft.conf DESTINATION lib/sysusers.d)
install(DIRECTORY ${PROJECT_SOURCE_DIR}/docs/ DESTINATION ${CMAKE_INSTALL_DOCDIR}/docs)
install(FILES ${PROJECT_SOURCE_DIR}/README.md DESTINATION ${CMAKE_INSTALL_DOCDIR} OPTIONAL)

function(install_unit name component)
  configure_file(weftd.service.in ${name} @ONLY)
  install(FILES ${CMAKE_CURRENT_BINARY_DIR}/${name} DESTINATION ${unit_dir} COMPONENT ${component})
endfunction()

function(install_logrotate name)
  configure_file(logrotate.in ${name}.logrotate @ONLY)
  install(FILES ${CMAKE_CURRENT_BINARY_DIR}/${name}.logrotate RENAME ${name} COMPONENT ${name}
          DESTINATION ${CMAKE_INSTALL_FULL_SYSCONFDIR}/logrotate.d)
endfunction()

set(program weftd)
set(port "the first usable port")
set(instance default)
set(command "${CMAKE_INSTALL_FULL_SBINDIR}/weftd --log_file /var/log/weft/weftd.log")
install_unit(weftd.service weft)

set(port "port %i")
set(instance %i)
set(command "${CMAKE_INSTALL_FULL_SBINDIR}/weftd --guid %i --log_file /var/log/weft/%i.log")
install_unit(weftd@.service weft)

foreach(unit weft-web.service weft-api.service)
  configure_file(${unit}.in ${unit} @ONLY)
  install(FILES ${CMAKE_CURRENT_BINARY_DIR}/${unit} DESTINATION ${unit_dir})
endforeach()
install(FILES openapi.yaml alerts.yml grafana.json DESTINATION ${CMAKE_INSTALL_DOCDIR})

set(logs "/var/log/weft/*.log")
install_logrotate(weft)

set(program opensm)
set(command "${CMAKE_INSTALL_FULL_LIBEXECDIR}/weft/start-ports %i ${CMAKE_INSTALL_FULL_SBINDIR}/opensm")
set(part_of "PartOf=opensm.service")
install_unit(opensm@.service opensm)

set(logs "/var/log/opensm*.log")
install_logrotate(opensm)

configure_file(opensm/opensm.service.in opensm.service @ONLY)
file(CREATE_LINK weftd ${CMAKE_CURRENT_BINARY_DIR}/opensm SYMBOLIC)
file(CREATE_LINK weftd.8.gz ${CMAKE_CURRENT_BINARY_DIR}/opensm.8.gz SYMBOLIC)
install(FILES ${CMAKE_CURRENT_BINARY_DIR}/opensm.service DESTINATION ${unit_dir} COMPONENT opensm)
install(FILES ${CMAKE_CURRENT_BINARY_DIR}/opensm DESTINATION ${CMAKE_INSTALL_SBINDIR}
        COMPONENT opensm)
install(FILES ${CMAKE_CURRENT_BINARY_DIR}/opensm.8.gz DESTINATION ${CMAKE_INSTALL_MANDIR}/man8
        COMPONENT opensm)
install(PROGRAMS opensm/start-ports DESTINATION ${CMAKE_INSTALL_LIBEXECDIR}/weft COMPONENT opensm)

# The manual pages take their lists of options and commands from the programs themselves.
foreach(page weft.1 weftd.8)
  string(REGEX MATCH "(.+)\\.(.)" _ ${page})
  add_custom_command(
    OUTPUT ${page}.gz
    COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/make-man ${CMAKE_CURRENT_SOURCE_DIR}/${page}.in
            $<TARGET_FILE:${CMAKE_MATCH_1}> ${page}.gz
    DEPENDS make-man ${page}.in ${CMAKE_MATCH_1})
  install(FILES ${CMAKE_CURRENT_BINARY_DIR}/${page}.gz
          DESTINATION ${CMAKE_INSTALL_MANDIR}/man${CMAKE_MATCH_2})
endforeach()
add_custom_target(manuals ALL DEPENDS weft.1.gz weftd.8.gz)

set(CPACK_GENERATOR DEB RPM)
set(CPACK_PACKAGE_CONTACT "The Weft maintainers")
set(CPACK_PACKAGE_VENDOR "The Weft maintainers")
set(CPACK_PACKAGE_DESCRIPTION_SUMMARY "InfiniBand subnet manager")
set(CPACK_STRIP_FILES ON)
set(CPACK_COMPONENTS_ALL weft opensm)
set(CPACK_COMPONENT_WEFT_DESCRIPTION
    "Weft discovers an InfiniBand fabric, gives out addresses, programs verified
routes and answers the hosts' queries. It reads OpenSM's flags and files.")
set(CPACK_COMPONENT_OPENSM_DESCRIPTION
    "Offers Weft under the program and unit names of OpenSM, which it replaces.")

set(CPACK_DEB_COMPONENT_INSTALL ON)
set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
set(CPACK_DEBIAN_PACKAGE_SECTION net)
set(CPACK_DEBIAN_WEFT_PACKAGE_NAME weft)
set(CPACK_DEBIAN_WEFT_PACKAGE_SHLIBDEPS ON)
set(CPACK_DEBIAN_WEFT_PACKAGE_RECOMMENDS "logrotate, procps")
set(CPACK_DEBIAN_OPENSM_PACKAGE_NAME weft-opensm)
set(CPACK_DEBIAN_OPENSM_PACKAGE_DEPENDS "weft (= ${PROJECT_VERSION})")
foreach(relation PROVIDES CONFLICTS REPLACES)
  set(CPACK_DEBIAN_OPENSM_PACKAGE_${relation} opensm)
endforeach()
foreach(component weft opensm)
  set(conffiles ${CMAKE_CURRENT_BINARY_DIR}/${component}.control/conffiles)
  set(rotation ${CMAKE_INSTALL_FULL_SYSCONFDIR}/logrotate.d/${component})
  file(WRITE ${conffiles} "${rotation}\n")
  string(TOUPPER ${component} component)
  set(CPACK_RPM_${component}_USER_FILELIST "%config(noreplace) ${rotation}")
  set(CPACK_DEBIAN_${component}_PACKAGE_CONTROL_EXTRA ${conffiles})
endforeach()
list(APPEND CPACK_DEBIAN_WEFT_PACKAGE_CONTROL_EXTRA ${CMAKE_CURRENT_SOURCE_DIR}/postinst)

set(CPACK_RPM_COMPONENT_INSTALL ON)
set(CPACK_RPM_FILE_NAME RPM-DEFAULT)
set(CPACK_RPM_PACKAGE_RELOCATABLE OFF)
set(CPACK_PACKAGE_RELOCATABLE OFF)
set(CPACK_RPM_SPEC_MORE_DEFINE "%define _build_id_links none")
set(CPACK_RPM_MAIN_COMPONENT weft)
set(CPACK_RPM_WEFT_POST_UNINSTALL_SCRIPT_FILE ${CMAKE_CURRENT_SOURCE_DIR}/rpm-scripts)
set(CPACK_RPM_OPENSM_PACKAGE_REQUIRES "weft = ${PROJECT_VERSION}")
set(CPACK_RPM_OPENSM_PACKAGE_PROVIDES opensm)
set(CPACK_RPM_OPENSM_PACKAGE_CONFLICTS opensm)
set(CPACK_RPM_EXCLUDE_FROM_AUTO_FILELIST_ADDITION
    /etc/logrotate.d /usr/sbin /usr/libexec /usr/lib/systemd /usr/lib/systemd/system
    /usr/lib/sysusers.d /usr/share/man /usr/share/man/man1 /usr/share/man/man8
    /usr/share/bash-completion /usr/share/bash-completion/completions)

include(CPack)
