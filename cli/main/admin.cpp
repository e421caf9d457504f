#include "../command_line.hpp"
#include "ibcheck/base/install.hpp"

int main(int argc, char** argv) {
    if (argc == 2 && std::string_view(argv[1]) == ibcheck::slurm::libslurm_argument)
        ibcheck::slurm::serve_scheduler(ibcheck::module_path("ibcheck_slurm.so"));
    ibcheck::cli::CommandLine line;
    line.add_admin_commands();
    return line.run(argc, argv);
}
