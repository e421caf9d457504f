// Whether Slurm will call the plugin at all.
#include <dlfcn.h>
#include <fmt/core.h>

#include "ibcheck/base/install.hpp"
#include "parts.hpp"

namespace ibcheck::doctor {
namespace {

Result<std::string> release_of_plugin(const std::string& path) {
    void* plugin = dlopen(path.c_str(), RTLD_LAZY | RTLD_LOCAL);
    const auto* version = static_cast<const uint32_t*>(plugin == nullptr ? nullptr : dlsym(plugin, "plugin_version"));
    if (version == nullptr) return Error{dlerror()};
    return fmt::format("{}.{:02}", *version >> 16U, *version >> 8U & 0xffU);
}

}  // namespace

Advice advise_on_plugin(const slurm::SlurmConf& slurm, const std::string& release) {
    const std::string wanted =
        fmt::format("in {}: optional {}", slurm.plugstack_path(), module_path("spank_ibcheck.so"));
    const Result<std::optional<slurm::PluginLine>> found = slurm.plugin();
    if (!found) return fault("plugin", found.error().message, "make that file readable");
    const std::optional<slurm::PluginLine>& line = *found;
    if (!line && slurm.runs_entry_point("Prolog"))
        return warning(
            "plugin",
            "not loaded, so there is no --ib-check, no periodic health check, and batch jobs are told nothing", wanted);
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
    return info("plugin", fmt::format("{}, for Slurm {}", path, *built_for));
}

}  // namespace ibcheck::doctor
