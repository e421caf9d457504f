#include "surroundings.hpp"

#include <fcntl.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <unistd.h>

#include "ibcheck/base/environment.hpp"
#include "ibcheck/base/file.hpp"
#include "ibcheck/base/install.hpp"
#include "ibcheck/base/json.hpp"
#include "ibcheck/observe/verbs/exchange.hpp"

namespace ibcheck::agent {
namespace {

constexpr size_t max_small_file = 1U << 16U;

struct Home {
    std::vector<std::string> cgroups;  // folders
    std::string slurm_conf;
};

template <class Visit>
void fields(Visit& visit, Home& home) {
    visit("cgroups", home.cgroups);
    visit("slurm_conf", home.slurm_conf);
}

// The lines are "0::/path" under cgroup v2, and "4:cpu,cpuacct:/path" or "1:name=systemd:/path" under v1.
std::vector<std::string> own_cgroups() {
    std::vector<std::string> folders;
    for (const std::string& line : split(read_file("/proc/self/cgroup", max_small_file).value_or(""), "\n")) {
        const size_t first = line.find(':') + 1;
        const size_t second = line.find(':', first);
        if (second == std::string::npos) continue;
        const std::string controllers = line.substr(first, second - first);
        folders.push_back("/sys/fs/cgroup/" + controllers.substr(controllers.find('=') + 1) + line.substr(second + 1));
    }
    return folders;
}

// Where the kernel refuses, the agent works as it is.
void write_to_kernel(const std::string& path, const std::string& text) {
    const Descriptor file(open(path.c_str(), O_WRONLY | O_CLOEXEC));
    if (file) (void)write_all(file.get(), text);
}

}  // namespace

void note_home(const std::string& folder) {
    // Without it, a successor only stays where it was started.
    (void)replace_shared_file(folder + "/home.json", json_line(to_json(Home{own_cgroups(), variable("SLURM_CONF")})));
}

void go_home(const std::string& folder) {
    const Home home = from_json_text<Home>(read_file(folder + "/home.json", max_small_file).value_or("")).value_or({});
    const std::vector<std::string> own = own_cgroups();
    for (const std::string& cgroup : home.cgroups) {
        if (!contains(own, cgroup)) write_to_kernel(cgroup + "/cgroup.procs", "0");
    }
    if (!home.slurm_conf.empty()) setenv("SLURM_CONF", home.slurm_conf.c_str(), 1);
}

void settle_in() {
    write_to_kernel("/proc/self/oom_score_adj", "1000");
    for (const auto resource : {RLIMIT_NOFILE, RLIMIT_MEMLOCK}) {
        rlimit limit{};
        if (getrlimit(resource, &limit) != 0) continue;
        limit.rlim_cur = limit.rlim_max;
        setrlimit(resource, &limit);
    }
}

void limit_to_cgroup() {
    uint64_t least = std::numeric_limits<uint64_t>::max();
    for (const std::string& cgroup : own_cgroups()) {
        for (const char* name : {"/memory.max", "/memory.limit_in_bytes"})
            least = std::min(
                least, parse_unsigned(trim(read_file(cgroup + name, max_small_file).value_or(""))).value_or(least));
    }
    verbs::limit_buffers(least / 4);
}

std::vector<std::string> Software::list_paths() {
    const std::string libraries = verbs::library_folder();
    return {command_path(), libraries, libraries + "/libibverbs", "/etc/libibverbs.d", "/etc/ld.so.cache"};
}

std::vector<int64_t> Software::stamps() const {
    std::vector<int64_t> all;
    for (const std::string& path : paths_) {
        struct stat status {};
        stat(path.c_str(), &status);
        append(all, {static_cast<int64_t>(status.st_ino), status.st_mtim.tv_sec, status.st_mtim.tv_nsec});
    }
    return all;
}

}  // namespace ibcheck::agent
