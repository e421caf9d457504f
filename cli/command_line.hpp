// The subcommands and their options. `ibcheck` has those that run for every job, and `ibcheck-admin` has them all.
#pragma once

#include <CLI/CLI.hpp>

#include "commands.hpp"

namespace ibcheck::cli {

class CommandLine {
  public:
    using Command = Exit (*)(const Options&);

    // With the node's own subcommands.
    CommandLine();
    CommandLine(const CommandLine&) = delete;
    CommandLine& operator=(const CommandLine&) = delete;

    // Only ibcheck-admin is linked with these.
    void add_admin_commands();

    const CLI::App& app() const { return app_; }
    bool has_command(const std::string& name) const;
    // All that main() does. Gives the exit status.
    int run(int argc, char** argv);

  private:
    int parse_and_run(int argc, char** argv);
    CLI::App* add(const char* name, const char* help, Command command);
    CLI::App* add_on_node(const char* name, const char* help, Command command);
    // Gives --collect.
    CLI::Option* add_records(CLI::App* sub);

    CLI::App app_{"ibcheck keeps Slurm jobs off broken InfiniBand.", "ibcheck"};
    Options options_;
    Command command_ = nullptr;
};

}  // namespace ibcheck::cli
