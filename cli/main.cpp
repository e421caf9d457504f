#include <malloc.h>
#include <pthread.h>
#include <sys/stat.h>
#include <unistd.h>

#include <CLI/CLI.hpp>
#include <cstdio>

#include "commands.hpp"
#include "examples.hpp"
#include "ibcheck/base/install.hpp"
#include "ibcheck/base/log.hpp"
#include "ibcheck/base/text.hpp"
#include "setup.hpp"

namespace ibcheck::cli {
namespace {

constexpr int cannot_tell = 3;

// glibc keeps 40 MiB of stacks for later threads. At the usual 8 MiB each, that is fewer than a node has adapters.
void use_small_stacks() {
    pthread_attr_t attributes;
    pthread_attr_init(&attributes);
    pthread_attr_setstacksize(&attributes, 2U << 20U);
    pthread_setattr_default_np(&attributes);
    pthread_attr_destroy(&attributes);
}

class CommandLine {
  public:
    explicit CommandLine(node::Machine& machine) : options_{&machine} {
        app_.set_version_flag("--version", "ibcheck " + release_text());
        app_.require_subcommand(0, 1);
        app_.footer("Exit status: 0 ok, 1 warning, 2 fault, 3 unknown, bad usage or a bad configuration.");

        CLI::App* check = add_on_node("check", "Judge this node, or a captured one. Changes nothing", check_command);
        CLI::Option* root = check->add_option("--root", options_.root, "Judge the capture in DIR")->type_name("DIR");
        check->add_option("--since", options_.since, "An earlier capture: judge the counters as if a job ran since")
            ->type_name("DIR")
            ->needs(root);
        check->add_flag("--link-quality", options_.link_quality, "Also ask mlxlink or mstlink; needs root")
            ->excludes(root);
        add_on_node("capture", "Save what `check` reads, for --root or a bug report", capture_command)
            ->add_option("DIR", options_.folder, "A new or empty folder")
            ->required();
        add_on_node("learn", "Print configuration lines for this healthy node", learn_command)
            ->add_option("--root", options_.root, "Learn from the capture in DIR")
            ->type_name("DIR");
        add_on_node("doctor", "Is the plugin installed, and Slurm set up for it? What to change", doctor_command);
        add_on_node("selftest", "Try what needs real adapters beside the standard tools, for a bug report",
                    selftest_command)
            ->add_option("--output", options_.output, "Instead of ibcheck-selftest-NODE.tar.gz")
            ->type_name("FILE");
        CLI::App* report = add("report", "What ibcheck holds drained: cause, cable, job and next step", report_command);
        CLI::Option* csv = report->add_flag("--csv", options_.csv, "Print CSV")->excludes("--json");
        report->add_option("--html", options_.html, "Write one HTML page")->type_name("FILE")->excludes(csv);
        report->add_option("--ticket", options_.ticket, "Print what a vendor asks about this node")
            ->type_name("NODE")
            ->excludes("--csv", "--html");
        report->add_option("--since", options_.since, "Only records from then on: a date, or an age such as 7d")
            ->type_name("TIME");
        report->add_option("--nodes", options_.nodes, "Collect only from these nodes")
            ->type_name("LIST")
            ->needs(add_records(report));
        CLI::App* job = add("job", "Was it the network? What was seen before and during a job", job_command);
        job->add_option("ID", options_.job, "The job's id")->required();
        add_records(job);
        add_on_node("health", "The periodic check: drain this node for a fault, or return it", health_command);
        CLI::App* resume =
            add_on_node("resume", "Test drained nodes again, and return those that pass", resume_command);
        resume->add_option("NODES", options_.nodes, "A host list; without it, this node");
        resume->add_flag("--force", options_.force, "Without proof of a repair");
        resume->add_flag("--forget", options_.forget, "First forget which ports it had, and their rates");
        CLI::App* sweep = add_on_node("sweep", "Test every pair of a set of nodes", sweep_command);
        sweep->add_option("--nodes", options_.nodes, "A host list")->type_name("LIST");
        sweep->add_option("--html", options_.html, "Write a heat map")->type_name("FILE");
        sweep->add_option("--group", options_.group, "Test in groups of at most N nodes (default 400)")
            ->type_name("N")
            ->check(CLI::Range(3, 400))
            ->needs("--nodes");
        CLI::App* status = add("status", "Is the check running on every node?", status_command);
        status->add_option("NODES", options_.nodes, "A host list; without it, all nodes");
        CLI::App* explain =
            add("explain", "Read the RDMA errors in a job's output, and name the suspect", explain_command);
        explain->add_option("FILE", options_.files, "Logs to read; with none, or -, standard input");
        explain->add_option("--job", options_.job, "Find this job's output, and add what the checks saw")
            ->type_name("ID");
        add_records(explain);

        add("agent", "What the plugin starts on each node", agent_command)
            ->add_flag("--plugin", options_.plugin, "slurmd is starting it");
        for (CLI::App* hook : {add("prolog", "Have the agent check a job that is about to start", prolog_command),
                               add("epilog", "Have the agent check this node after a job", epilog_command)}) {
            hook->add_flag("--plugin", options_.plugin, "The caller is the plugin, whose agent has not answered");
            hook->add_option("--waited", options_.waited, "How long the plugin has waited")
                ->type_name("SECONDS")
                ->check(CLI::Range(0.0, 86400.0));
        }
    }

    int run(int argc, char** argv) {
        try {
            app_.parse(argc, argv);
        } catch (const CLI::ParseError& error) {
            return app_.exit(error) == 0 ? 0 : cannot_tell;
        }
        if (command_ == nullptr) {
            (void)std::fputs(app_.help().c_str(), stderr);
            return cannot_tell;
        }
        const std::string name = app_.get_subcommands().front()->get_name();
        const bool of_listed = (name == "resume" || name == "sweep") && !options_.nodes.empty();
        options_.of_cluster = of_listed || contains({"report", "job", "status", "explain"}, name);
        options_.bears_mistakes = options_.of_cluster || name == "health" || name == "resume";
        const Exit exit = command_(options_);
        if (!exit) log_line(exit.error().message);
        return exit ? *exit : cannot_tell;
    }

  private:
    using Command = Exit (*)(const Options&);

    CLI::App* add(const char* name, const char* help, Command command) {
        CLI::App* sub = app_.add_subcommand(name, help)->callback([this, command] { command_ = command; });
        sub->footer(examples_of(name) + "\n" + app_.get_footer());
        sub->add_option("--config", options_.config, "Instead of /etc/ibcheck/ibcheck.conf")->type_name("FILE");
        sub->add_flag("--json", options_.json, "Print JSON");
        return sub;
    }

    CLI::App* add_on_node(const char* name, const char* help, Command command) {
        CLI::App* sub = add(name, help, command);
        sub->add_option("--node", options_.node, "The node's name in Slurm, if that is not its host name")
            ->type_name("NAME");
        return sub;
    }

    // Gives --collect.
    CLI::Option* add_records(CLI::App* sub) {
        sub->add_option("--records", options_.records,
                        "Nodes' records, clush output or syslog: files, folders, or - for standard input")
            ->type_name("PATH");
        return sub->add_flag("--collect", options_.collect, "Fetch the nodes' own records; needs root");
    }

    CLI::App app_{"ibcheck keeps Slurm jobs off broken InfiniBand.", "ibcheck"};
    Options options_;
    Command command_ = nullptr;
};

}  // namespace
}  // namespace ibcheck::cli

int main(int argc, char** argv) {
    umask(022);
    // An arena for each thread would keep the agent's memory from going back to the system.
    mallopt(M_ARENA_MAX, 1);
    ibcheck::cli::use_small_stacks();
    int status = ibcheck::cli::cannot_tell;
    try {
        ibcheck::node::Machine machine;
        status = ibcheck::cli::CommandLine(machine).run(argc, argv);
    } catch (const std::exception& error) {
        (void)std::fprintf(stderr, "ibcheck: %s\n", error.what());
    }
    if (std::fflush(stdout) != 0 || std::ferror(stdout) != 0) {
        std::perror("ibcheck: cannot write the output");
        status = ibcheck::cli::cannot_tell;
    }
    if (ibcheck::tasks_abandoned()) _exit(status);
    return status;
}
