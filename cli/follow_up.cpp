// `ibcheck follow-up` and `ibcheck witness`. Nobody waits for them, or reads their output.
#include "ibcheck/prolog/follow_up.hpp"

#include <unistd.h>

#include "ibcheck/base/environment.hpp"
#include "ibcheck/base/json.hpp"
#include "ibcheck/base/log.hpp"
#include "setup.hpp"
#include "watchdog.hpp"

namespace ibcheck::cli {
namespace {

using Work = std::function<Exit(const node::CheckContext&, const prolog::FollowUpTools&)>;

Exit run_with_tools(const Options& options, const Work& work) {
    if (geteuid() != 0) return Error{"this must run as root; a prolog starts it"};
    const Result<config::Config> config = load_config(options);
    const Result<node::CheckContext> own = config ? own_context(options, *config) : config.error();
    if (!own) return own.error();
    // The failed job's partition may set Mode.
    const node::CheckContext context{.node = own->node,
                                     .settings = config->resolve(own->node, variable("SLURM_JOB_PARTITION"))};
    const Deadline end = context.start + context.settings.timeout * (prolog::follow_up_timeouts + 6);
    const Watchdog watchdog(end, [] {
        log_error("a follow-up did not end in time");
        _exit(exit_status(Verdict::Unknown));
    });
    const Result<slurm::SlurmConf> conf = slurm::SlurmConf::load();
    if (!conf) return conf.error();
    return work(context, {*config, *conf, *open_slurm(end - context.settings.timeout)});
}

}  // namespace

Exit follow_up_command(const Options& options) {
    const Result<FollowUp> failure = from_json_text<FollowUp>(options.failure);
    if (!failure) return Error{"--failure: " + failure.error().message};
    return run_with_tools(options, [&](const node::CheckContext& context, const prolog::FollowUpTools& tools) {
        const std::optional<Record> record =
            prolog::run_follow_up(context, *failure, tools, own_command("witness", options));
        record ? print(*record, options.json) : log_line("no follow-up of " + failure->port + " is due");
        return record ? exit_status(record->verdict) : 0;
    });
}

Exit witness_command(const Options& options) {
    return run_with_tools(options, [&](const node::CheckContext& context, const prolog::FollowUpTools& tools) -> Exit {
        const std::vector<std::string> nodes = split(options.nodes, ",");
        if (nodes.size() < 2 || nodes.front() == context.node || !contains(nodes, context.node))
            return Error{"--nodes: " + context.node + " is not among the witnesses"};
        const Status done = prolog::bear_witness(context, options.number, nodes, tools);
        return done ? Exit(0) : done.error();
    });
}

}  // namespace ibcheck::cli
