// The lines of slurm.conf that bear on ibcheck.
#include <fmt/core.h>

#include <algorithm>
#include <cstdio>
#include <memory>

#include "ibcheck/base/install.hpp"
#include "parts.hpp"

namespace ibcheck::doctor {
namespace {

// "22.05", or empty. Only Slurm's own programs know, and not all hosts have the same ones.
std::string installed_release() {
    const std::unique_ptr<FILE, int (*)(FILE*)> output(popen("{ slurmd -V || sinfo -V; } 2>/dev/null", "r"), pclose);
    std::array<char, 128> line{};
    if (!output || std::fgets(line.data(), line.size(), output.get()) == nullptr) return "";
    const std::vector<std::string> words = split(line.data(), " .\n");
    return words.size() >= 3 ? words[1] + "." + words[2] : "";
}

// One line each, since Slurm refuses some keys beside others.
std::string in_file(const slurm::SlurmConf& slurm, std::vector<std::string> lines) {
    for (std::string& line : lines) line = fmt::format("in {}: {}", slurm.path(), line);
    return join(lines, "\n");
}

Advice advise_on_flags(const slurm::SlurmConf& slurm) {
    if (slurm.has_flag("PrologFlags", "RunInJob") &&
        !(slurm.runs_entry_point("Prolog") && slurm.runs_entry_point("Epilog"))) {
        return fault(
            "PrologFlags",
            "under RunInJob, Slurm never calls a plugin's prolog or epilog; a script of the site's may call these",
            in_file(slurm, {"Prolog=" + entry_point_path("prolog"), "Epilog=" + entry_point_path("epilog")}));
    }
    if (slurm.has_flag("PrologFlags", "DeferBatch")) {
        std::vector<std::string> flags = split(slurm.value("PrologFlags"), ",");
        erase_where(flags,
                    [](const std::string& flag) { return same_word(flag, "DeferBatch") || same_word(flag, "Alloc"); });
        flags.insert(flags.begin(), "Alloc");
        return warning(
            "PrologFlags",
            "remove DeferBatch, which ibcheck does not need: if slurmctld restarts or is reconfigured during a "
            "prolog, it leaves the job RUNNING with no script",
            in_file(slurm, {"PrologFlags=" + join(flags, ",")}));
    }
    return info("PrologFlags", slurm.value("PrologFlags").empty() ? "none" : slurm.value("PrologFlags"));
}

Advices advise_on_time_outs(const slurm::SlurmConf& slurm, const config::Settings& settings) {
    // The plugin kills its child two seconds after Timeout.
    const auto needed = static_cast<uint64_t>(settings.timeout.count()) + 5;
    Advices advices;
    for (const char* key : {"PrologEpilogTimeout", "PrologTimeout", "EpilogTimeout"}) {
        if (parse_unsigned(slurm.value(key)).value_or(needed) >= needed) continue;
        advices.push_back(fault(
            "time-outs",
            fmt::format("with {}={}, Slurm may kill a check and then drain the node itself", key, slurm.value(key)),
            in_file(slurm, {fmt::format("{}={}", key, 2 * needed)})));
    }
    return advices.empty() ? Advices{info("time-outs", "none cuts a check short")} : advices;
}

Advices advise_on_requeues(const slurm::SlurmConf& slurm, const config::Settings& settings) {
    if (settings.mode != Mode::Enforce || slurm.value("JobRequeue") != "0") return {};
    return {warning("JobRequeue",
                    "a batch job without --requeue is failed for a faulty node, and runs on a broken path",
                    in_file(slurm, {"JobRequeue=1"}))};
}

Advices advise_on_returns(const slurm::SlurmConf& slurm, const config::Settings& settings, const std::string& release) {
    Advices advices;
    if (settings.health_interval > Seconds(0)) {
        advices.push_back(info("health check", "the agent runs it every " + brief(settings.health_interval)));
    } else if (slurm.runs_entry_point("HealthCheckProgram") &&
               parse_unsigned(slurm.value("HealthCheckInterval")).value_or(0) > 0) {
        const uint64_t needed = 4 * static_cast<uint64_t>(settings.timeout.count());
        const bool is_cut_short = parse_unsigned(slurm.value("HealthCheckTimeout")).value_or(needed) < needed;
        advices.push_back(is_cut_short ? warning("health check", "Slurm may kill it before it has reported a repair",
                                                 in_file(slurm, {fmt::format("HealthCheckTimeout={}", needed)}))
                                       : info("health check", "HealthCheckProgram runs it"));
    } else {
        advices.push_back(
            warning("health check", "there is none, so no drained node returns by itself", "HealthInterval=300"));
    }
    // Slurm has had the key since 23.02.
    if (!slurm.value("SuspendProgram").empty() && !slurm.has_flag("SuspendExcStates", "DRAIN") && release >= "23.02") {
        std::vector<std::string> states = split(slurm.value("SuspendExcStates"), ",");
        states.emplace_back("DRAIN");
        advices.push_back(warning(
            "power saving", "a drained node that is powered down gets no health check, and Slurm may lift its drain",
            in_file(slurm, {"SuspendExcStates=" + join(states, ",")})));
    }
    return advices;
}

}  // namespace

Advices advise_on_slurm(const slurm::SlurmConf& slurm, const config::Settings& settings) {
    const std::string release = installed_release();
    Advices advices{advise_on_plugin(slurm, release), advise_on_flags(slurm)};
    append(advices, advise_on_time_outs(slurm, settings));
    append(advices, advise_on_requeues(slurm, settings));
    append(advices, advise_on_returns(slurm, settings, release));
    return advices;
}

}  // namespace ibcheck::doctor
