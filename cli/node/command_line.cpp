#include "../command_line.hpp"

#include <malloc.h>
#include <pthread.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cstdio>

#include "../examples.hpp"
#include "ibcheck/base/install.hpp"
#include "ibcheck/base/log.hpp"
#include "ibcheck/base/text.hpp"

namespace ibcheck::cli {
namespace {

// glibc keeps 40 MiB of stacks for later threads. At the usual 8 MiB each, that is fewer than a node has adapters.
void use_small_stacks() {
    pthread_attr_t attributes;
    pthread_attr_init(&attributes);
    pthread_attr_setstacksize(&attributes, 2U << 20U);
    pthread_setattr_default_np(&attributes);
    pthread_attr_destroy(&attributes);
}

}  // namespace

CommandLine::CommandLine() {
    app_.set_version_flag("--version", "ibcheck " + release_text());
    app_.require_subcommand(0, 1);
    app_.footer("Exit status: 0 ok, 1 warning, 2 fault, 3 unknown, bad usage or a bad configuration.");

    CLI::App* check = add_on_node("check", "Judge this node, or a captured one. Changes nothing", check_command);
    CLI::Option* root =
        check->add_option("--root", options_.root, "Judge the capture in DIR, with no traffic or stored state")
            ->type_name("DIR");
    check->add_option("--since", options_.since, "An earlier capture: judge the counters as if a job ran since")
        ->type_name("DIR")
        ->needs(root);
    CLI::Option* quality =
        check->add_flag("--link-quality", options_.link_quality, "Also read bit errors and optics; needs root")
            ->excludes(root);
    check->add_flag("--job", options_.of_job, "Inside a job of your own: test all its nodes now, as at its start")
        ->excludes(root, quality, check->get_option("--node"));
    add_on_node("health", "The periodic check: drain this node for a fault, or return it", health_command);

    // An empty group leaves them out of --help, since no person runs them.
    add("agent", "Run this node's checks, until slurmd ends", agent_command)
        ->group("")
        ->add_flag("--plugin", options_.plugin, "The caller is the plugin");
    for (CLI::App* hook : {add("prolog", "Have the agent check a job that is about to start", prolog_command),
                           add("epilog", "Have the agent check this node after a job", epilog_command)}) {
        hook->group("");
        hook->add_flag("--plugin", options_.plugin, "The caller is the plugin, whose agent has not answered");
        hook->add_option("--waited", options_.waited, "How much of Timeout the caller has used")
            ->type_name("SECONDS")
            ->check(CLI::Range(0.0, 86400.0));
    }
}

bool CommandLine::has_command(const std::string& name) const {
    return !app_.get_subcommands([&](const CLI::App* sub) { return sub->get_name() == name; }).empty();
}

int CommandLine::run(int argc, char** argv) {
    umask(022);
    // An arena for each thread would keep the agent's memory from going back to the system.
    mallopt(M_ARENA_MAX, 1);
    use_small_stacks();
    int status = cannot_tell;
    try {
        node::Machine machine;
        options_.machine = &machine;
        status = parse_and_run(argc, argv);
    } catch (const std::exception& error) {
        (void)std::fprintf(stderr, "ibcheck: %s\n", error.what());
    }
    options_.machine = nullptr;
    if (std::fflush(stdout) != 0 || std::ferror(stdout) != 0) {
        std::perror("ibcheck: cannot write the output");
        status = cannot_tell;
    }
    if (tasks_abandoned()) _exit(status);
    return status;
}

int CommandLine::parse_and_run(int argc, char** argv) {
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
    options_.of_cluster = of_listed || contains({"report", "job", "status", "explain", "config", "fabric"}, name);
    options_.bears_mistakes = options_.of_cluster || name == "health" || name == "resume";
    const Exit exit = command_(options_);
    if (!exit) log_line(exit.error().message);
    return exit ? *exit : cannot_tell;
}

CLI::App* CommandLine::add(const char* name, const char* help, Command command) {
    CLI::App* sub = app_.add_subcommand(name, help)->callback([this, command] { command_ = command; });
    sub->footer(examples_text(name) + "\n" + app_.get_footer());
    sub->add_option("--config", options_.config, "Read FILE instead of ibcheck.conf and the plugin's line")
        ->type_name("FILE");
    sub->add_flag("--json", options_.json, "Print JSON");
    return sub;
}

CLI::App* CommandLine::add_on_node(const char* name, const char* help, Command command) {
    CLI::App* sub = add(name, help, command);
    sub->add_option("--node", options_.node, "The node's name in Slurm, if that is not its host name")
        ->type_name("NAME");
    return sub;
}

}  // namespace ibcheck::cli
