// The lines of slurm.conf that bear on ibcheck.
#include <fmt/core.h>

#include <algorithm>
#include <cstdio>
#include <memory>

#include "doctor.hpp"
#include "ibcheck/group/launcher.hpp"
#include "setup.hpp"

namespace ibcheck::cli {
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
        !(runs_entry_point(slurm, "Prolog") && runs_entry_point(slurm, "Epilog"))) {
        return fault(
            "PrologFlags",
            "under RunInJob, Slurm never calls a plugin's prolog or epilog; a script of the site's may call these",
            in_file(slurm, {"Prolog=" + entry_point_path("prolog"), "Epilog=" + entry_point_path("epilog")}));
    }
    std::vector<std::string> flags{"Alloc"};
    for (const std::string& flag : split(slurm.value("PrologFlags"), ",")) {
        if (!contains({"alloc", "deferbatch", "serial"}, lower(flag))) flags.push_back(flag);
    }
    const std::string change = in_file(slurm, {"PrologFlags=" + join(flags, ",")});
    if (slurm.has_flag("PrologFlags", "DeferBatch")) {
        return warning(
            "PrologFlags",
            "remove DeferBatch, which ibcheck does not need: if slurmctld restarts or is reconfigured during a "
            "prolog, it leaves the job RUNNING with no script",
            change);
    }
    if (const std::optional<std::string> obstacle = slurm.pairs_obstacle())
        return warning("PrologFlags", *obstacle + "; each node is checked alone", change);
    return info("PrologFlags", slurm.value("PrologFlags"));
}

Advices advise_on_time_outs(const slurm::SlurmConf& slurm, const config::Settings& settings) {
    // The plugin kills its child two seconds after Timeout.
    const auto needed = static_cast<uint64_t>(settings.timeout.count()) + 5;
    const auto change = [&](const char* key, uint64_t seconds) {
        return in_file(slurm, {fmt::format("{}={}", key, seconds)});
    };
    Advices advices;
    for (const char* key : {"PrologEpilogTimeout", "PrologTimeout", "EpilogTimeout"}) {
        if (parse_unsigned(slurm.value(key)).value_or(needed) >= needed) continue;
        advices.push_back(fault(
            "time-outs",
            fmt::format("with {}={}, Slurm may kill a check and then drain the node itself", key, slurm.value(key)),
            change(key, 2 * needed)));
    }
    if (slurm.value("PrologEpilogTimeout").empty() && slurm.value("PrologTimeout").empty()) {
        advices.push_back(
            info("time-outs",
                 "a reconfigure during a slow check can leave its job in Reason=Prolog. From Slurm 24.11 a "
                 "time-out prevents that; it must also allow for your own prolog and epilog. Optional:",
                 change("PrologEpilogTimeout", std::max<uint64_t>(600, 2 * needed))));
    }
    if (parse_unsigned(slurm.value("BatchStartTimeout")).value_or(10) < needed) {
        advices.push_back(info("time-outs",
                               "a reconfigure during a slow check can requeue its job as missing; optional:",
                               change("BatchStartTimeout", 2 * needed)));
    }
    return advices.empty() ? Advices{info("time-outs", "all allow for Timeout")} : advices;
}

bool health_check_skips_drained_nodes(const slurm::SlurmConf& slurm) {
    const auto has = [&](const char* state) { return slurm.has_flag("HealthCheckNodeState", state); };
    const bool narrowed = has("NONDRAINED_IDLE") || has("ALLOC") || has("MIXED");
    return has("START_ONLY") || has("REBOOT_ONLY") || (narrowed && !has("IDLE") && !has("ANY"));
}

Advices advise_on_returns(const slurm::SlurmConf& slurm, const config::Settings& settings, const std::string& release) {
    Advices advices;
    const std::string interval = "HealthCheckInterval=300";
    // A site that returns its nodes by hand loses nothing by these.
    const Severity lack = settings.auto_resume ? Severity::Warn : Severity::Info;
    if (slurm.value("HealthCheckProgram").empty()) {
        advices.push_back(info("health check", "there is none, so no drained node returns by itself; optional:",
                               in_file(slurm, {"HealthCheckProgram=" + entry_point_path("health"), interval})));
    } else if (parse_unsigned(slurm.value("HealthCheckInterval")).value_or(0) == 0) {
        advices.push_back({.topic = "health check",
                           .severity = lack,
                           .observed = "it has no interval, so no drained node returns by itself",
                           .change = in_file(slurm, {interval})});
    } else if (health_check_skips_drained_nodes(slurm)) {
        advices.push_back(
            {.topic = "health check",
             .severity = lack,
             .observed = fmt::format("HealthCheckNodeState={} skips drained nodes, so none returns by itself",
                                     slurm.value("HealthCheckNodeState")),
             .change = in_file(slurm, {"HealthCheckNodeState=ANY,CYCLE"})});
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

Advice advise_on_launcher(const slurm::SlurmConf& slurm, const config::Settings& settings) {
    return info("Launcher", name_of(group::choose_launcher(settings, slurm)));
}

}  // namespace

Advices advise_on_slurm(const slurm::SlurmConf& slurm, const config::Settings& settings) {
    const std::string release = installed_release();
    Advices advices{advise_on_plugin(slurm, release), advise_on_flags(slurm), advise_on_launcher(slurm, settings)};
    append(advices, advise_on_time_outs(slurm, settings));
    append(advices, advise_on_returns(slurm, settings, release));
    return advices;
}

std::optional<Advice> compare_flags(const slurm::SlurmConf& slurm, const std::string& running) {
    const auto runs = [&](const char* flag) { return contains(split(running, ","), flag); };
    const auto differs = [&](const char* flag) { return runs(flag) != slurm.has_flag("PrologFlags", flag); };
    if (runs("Alloc") == slurm.implies_alloc() && !differs("Serial") && !differs("DeferBatch")) return std::nullopt;
    return warning("controller",
                   fmt::format("it runs with other PrologFlags ({}) than {} has", running.empty() ? "none" : running,
                               slurm.path()),
                   "give every host the same slurm.conf, and restart slurmctld");
}

}  // namespace ibcheck::cli
