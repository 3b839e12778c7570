# The two programs: weftd, the daemon, and weft, the operator's command.

pkg_check_modules(WEB_DEPS REQUIRED IMPORTED_TARGET libmicrohttpd>=0.9.71 zlib)
pkg_check_modules(API_DEPS REQUIRED IMPORTED_TARGET gnutls>=3.6 libcrypt>=4.4)
pkg_check_modules(DAEMON_DEPS REQUIRED IMPORTED_TARGET libsystemd>=247)

file(GLOB_RECURSE daemon_sources CONFIGURE_DEPENDS src/daemon/*.c)
add_executable(weftd ${daemon_sources})
target_link_libraries(weftd PRIVATE weft_core PkgConfig::DAEMON_DEPS)

file(GLOB_RECURSE cli_sources CONFIGURE_DEPENDS src/cli/*.c src/web/*.c src/api/*.c)
list(FILTER cli_sources EXCLUDE REGEX "/src/cli/text/")
add_executable(weft ${cli_sources} src/preload/calls.c)
target_link_libraries(weft PRIVATE weft_common PkgConfig::WEB_DEPS PkgConfig::API_DEPS)

# Or a function of ours would stand in for one of the same name inside a shared library.
target_link_options(weftd PRIVATE LINKER:--exclude-libs,ALL)
target_link_options(weft PRIVATE LINKER:--exclude-libs,ALL)

add_dependencies(programs weft weftd)
