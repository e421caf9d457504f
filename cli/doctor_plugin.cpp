// Whether Slurm will call the plugin at all.
#include <dlfcn.h>
#include <fmt/core.h>
#include <sys/stat.h>

#include "doctor.hpp"
#include "ibcheck/base/file.hpp"
#include "setup.hpp"

namespace ibcheck::cli {
namespace {

Result<std::string> release_of_plugin(const std::string& path) {
    void* plugin = dlopen(path.c_str(), RTLD_LAZY | RTLD_LOCAL);
    const auto* version = static_cast<const uint32_t*>(plugin == nullptr ? nullptr : dlsym(plugin, "plugin_version"));
    if (version == nullptr) return Error{dlerror()};
    return fmt::format("{}.{:02}", *version >> 16U, *version >> 8U & 0xffU);
}

std::optional<time_t> changed_at(const std::string& path) {
    struct stat status {};
    return stat(path.c_str(), &status) == 0 ? std::optional(status.st_mtime) : std::nullopt;
}

// slurmd decides at its start whether any plugin has a prolog. The plugin leaves its stamp just before slurmd writes
// its pid file.
bool slurmd_started_without_plugin(const slurm::SlurmConf& slurm) {
    constexpr time_t slowest_start = 300;
    const std::string configured = slurm.value("SlurmdPidFile");
    const std::optional<time_t> started = changed_at(configured.empty() ? "/var/run/slurmd.pid" : configured);
    return started && changed_at("/run/ibcheck/slurmd").value_or(0) < *started - slowest_start;
}

}  // namespace

bool runs_entry_point(const slurm::SlurmConf& slurm, const char* key) {
    const std::vector<std::string> scripts = slurm.scripts(key);
    return any_in(scripts, [](const std::string& path) {
        // A link to the entry point, or a script of the site's that calls it.
        const Result<std::string> text = read_file(path, 1U << 20U);
        return contains(path, "ibcheck") || (text && contains(*text, "ibcheck"));
    });
}

Advice advise_on_plugin(const slurm::SlurmConf& slurm, const std::string& release) {
    const std::string wanted =
        fmt::format("in {}: optional {}", slurm.plugstack_path(), module_path("spank_ibcheck.so"));
    const Result<std::optional<slurm::PluginLine>> found = slurm.plugin();
    if (!found) return fault("plugin", found.error().message, "make that file readable");
    const std::optional<slurm::PluginLine>& line = *found;
    if (!line && runs_entry_point(slurm, "Prolog"))
        return warning("plugin", "not loaded, so there is no --ib-check, and batch jobs are told nothing", wanted);
    if (!line) return fault("plugin", "not in plugstack.conf, so no job is checked", wanted);
    std::string path = line->path;
    for (const std::string& folder :
         starts_with(path, "/") ? std::vector<std::string>() : split(slurm.value("PluginDir"), ":")) {
        if (may_exist(folder + "/" + line->path)) path = folder + "/" + line->path;
    }
    if (!starts_with(path, "/"))
        return warning("plugin", path + " is left to Slurm to find, so it cannot be examined", wanted);
    const Result<std::string> built_for = release_of_plugin(path);
    if (!built_for) return fault("plugin", built_for.error().message, wanted);
    if (!release.empty() && release != *built_for) {
        return fault("plugin",
                     fmt::format("built for Slurm {}, and this is Slurm {}, which skips it", *built_for, release),
                     "install an ibcheck that was built for Slurm " + release);
    }
    if (line->required)
        return warning("plugin", "it is `required`, so after an upgrade of Slurm it would stop slurmd and srun",
                       wanted);
    if (slurmd_started_without_plugin(slurm)) {
        return warning("plugin",
                       "slurmd started before this plugin was installed or turned on, and so may never call it",
                       "restart slurmd on this node");
    }
    return info("plugin", fmt::format("{}, for Slurm {}", path, *built_for));
}

}  // namespace ibcheck::cli
