// The subcommands. Each returns the exit status, or an error that becomes status 3.
#pragma once

#include <string>
#include <vector>

#include "ibcheck/node/machine.hpp"

namespace ibcheck::cli {

struct Options {
    node::Machine* machine = nullptr;
    std::string config;
    bool json = false;
    bool bears_mistakes = false;  // it goes on under the last good settings, or the lines that have no mistake
    bool of_cluster = false;      // the command is about other nodes, and so may be run on a login node
    std::string node;

    std::string root, since, until, folder, output;
    bool link_quality = false, of_job = false;
    bool force = false, forget = false, degraded = false;
    std::vector<std::string> files;

    std::vector<std::string> records;
    std::string html, nodes, ticket;
    std::string job;  // as Slurm prints it
    std::string partition;
    std::optional<std::string> tried;  // a file
    size_t group = 0;
    bool csv = false, collect = false;
    std::string dump, plan;
    bool topology = false;

    // From the plugin.
    bool plugin = false;
    double waited = 0;
};

using Exit = Result<int>;

inline constexpr int cannot_tell = 3;

// The node program's.
Exit check_command(const Options& options);
Exit agent_command(const Options& options);
Exit prolog_command(const Options& options);
Exit epilog_command(const Options& options);
Exit health_command(const Options& options);

// admin/node_commands.cpp: on this node, with no agent.
Exit capture_command(const Options& options);
Exit learn_command(const Options& options);
Exit doctor_command(const Options& options);
Exit selftest_command(const Options& options);

// admin/cluster_commands.cpp: what agents do when they are asked.
Exit resume_command(const Options& options);
Exit sweep_command(const Options& options);
Exit status_command(const Options& options);

// admin/config_command.cpp: the settings.
Exit config_command(const Options& options);

// admin/fabric_command.cpp: the cables.
Exit fabric_command(const Options& options);

// admin/report_commands.cpp: what has happened.
Exit report_command(const Options& options);
Exit job_command(const Options& options);
Exit explain_command(const Options& options);

}  // namespace ibcheck::cli
