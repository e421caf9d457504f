#include <fmt/core.h>
#include <unistd.h>

#include <cmath>
#include <csignal>

#include "../setup.hpp"
#include "ibcheck/agent/client.hpp"
#include "ibcheck/agent/life.hpp"
#include "ibcheck/base/environment.hpp"
#include "ibcheck/base/log.hpp"
#include "ibcheck/node/recorder.hpp"
#include "ibcheck/repair/health.hpp"

namespace ibcheck::cli {
namespace {

// The agent has another working folder.
std::string config_for_agent(const Options& options) {
    return options.config.empty() ? "" : fs::absolute(options.config).string();
}

// It exits 0 whatever it finds, and 3 for a mistake in the settings. The plugin and the entry points read the lines
// "deadline" and "done", and kill a process that overstays.
Exit run_hook(const Options& options, Event event) {
    const Deadline start = Deadline::in(-Seconds(options.waited));
    (void)std::signal(SIGPIPE, SIG_IGN);
    const agent::HookRequest hook{.environment = slurm::job_environment(), .plugin = options.plugin};
    const Result<slurm::Job> job = slurm::Job::of(hook.environment);
    if (!job) return job.error();
    if (geteuid() != 0) return Error{name_of(event) + " must run as root; `ibcheck check` need not"};
    if (job->is_made_up()) return 0;
    const auto tell_caller = [&](const std::string& line) {
        if (!options.json) (void)write_all(STDOUT_FILENO, line + "\n");
    };
    const node::SharedSite site = site_of(options);
    const auto context = node::CheckContext(*options.machine, site, job->node, job->partition).begun_at(start);
    tell_caller(fmt::format("deadline {:.0f}", std::ceil(context.settings.timeout.count())));

    const std::optional<Record> record = agent::run_hook(context, *job, event, hook, config_for_agent(options));
    if (record && options.json) print(to_json(*record));
    if (record && !options.plugin) node::log_lines_of(*record);
    // A process with a thread that is stuck in the kernel cannot end, and its caller must not wait for that.
    options.machine->end_workers();
    if (tasks_abandoned()) tell_caller("done");
    return site->mistake ? exit_status(Verdict::Unknown) : 0;
}

}  // namespace

Result<Record> ask_own_agent(const Options& options, const node::CheckContext& context, rpc::Request request) {
    request.config = config_for_agent(options);
    if (!options.node.empty() || !variable("SLURMD_NODENAME").empty()) request.node = context.node;
    return agent::ask_own_agent(context, request);
}

Exit agent_command(const Options& options) {
    if (geteuid() != 0) return Error{"the agent must run as root; slurmd starts it"};
    const Status served = agent::run_agent(*options.machine, options.plugin);
    if (!served) log_error("agent: " + served.error().message);
    return served ? 0 : exit_status(Verdict::Unknown);
}

Exit prolog_command(const Options& options) {
    return run_hook(options, Event::Prolog);
}

Exit epilog_command(const Options& options) {
    return run_hook(options, Event::Epilog);
}

Exit health_command(const Options& options) {
    if (geteuid() != 0) return Error{"health must run as root; `ibcheck check` need not"};
    const Result<node::CheckContext> context = load_own_context(options);
    if (context && context->settings.level == Level::Off) return 0;
    const repair::HealthRequest request{.periodic = !variable("SLURMD_NODENAME").empty()};
    const Result<Record> record =
        context ? ask_own_agent(options, *context, rpc::Request::of(request)) : context.error();
    if (!record) {
        // Under HealthCheckProgram, nobody reads stderr.
        log_error(record.error().message);
        return exit_status(Verdict::Unknown);
    }
    print(*record, options.json);
    return exit_status(record->verdict);
}

}  // namespace ibcheck::cli
