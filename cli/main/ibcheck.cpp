// What runs on every node is small, and so quick to start. It passes all other subcommands on to ibcheck-admin.
#include <unistd.h>

#include <cerrno>

#include "../command_line.hpp"
#include "ibcheck/base/install.hpp"
#include "ibcheck/base/log.hpp"

int main(int argc, char** argv) {
    ibcheck::cli::CommandLine line;
    if (argc > 1 && line.has_command(argv[1])) return line.run(argc, argv);
    const std::string admin = ibcheck::command_path() + "-admin";
    execv(admin.c_str(), argv);
    ibcheck::log_line(ibcheck::system_error("cannot start " + admin, errno).message);
    return ibcheck::cli::cannot_tell;
}
