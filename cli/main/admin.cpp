#include "../command_line.hpp"

int main(int argc, char** argv) {
    ibcheck::cli::CommandLine line;
    line.add_admin_commands();
    return line.run(argc, argv);
}
