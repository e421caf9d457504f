#include "ibcheck/slurm/job.hpp"

#include <sys/stat.h>
#include <unistd.h>

#include <cstdlib>
#include <ctime>
#include <limits>
#include <mutex>

#include "ibcheck/base/environment.hpp"
#include "ibcheck/base/file.hpp"
#include "ibcheck/base/hostlist.hpp"
#include "ibcheck/base/log.hpp"

namespace ibcheck {
namespace {

constexpr std::time_t mark_lifetime = 600;

std::optional<Level> read_request() {
    const char* value = std::getenv("SPANK__SLURM_SPANK_OPTION_ibcheck_ib_check");
    if (value == nullptr) return std::nullopt;
    // How Slurm passes an option that was given no value.
    if (*value == '\0' || std::string_view(value) == "(null)") return Level::Full;
    const std::optional<Level> level = from_name<Level>(value);
    if (!level) log_line("ignoring --ib-check=" + shorten(value, 40));
    return level;
}

}  // namespace

Result<Job> Job::from_environment() {
    Job job;
    const uint64_t id = parse_unsigned(variable("SLURM_JOB_ID")).value_or(0);
    job.id = static_cast<JobId>(id);
    job.attempt = static_cast<unsigned>(parse_unsigned(variable("SLURM_JOB_RESTART_COUNT")).value_or(0));
    job.node = variable("SLURMD_NODENAME");
    job.partition = variable("SLURM_JOB_PARTITION");
    job.nodes = variable("SLURM_JOB_NODELIST");
    if (job.nodes.empty()) job.nodes = variable("SLURM_NODELIST");
    job.heterogeneous = parse_unsigned(variable("SLURM_HET_JOB_ID")).value_or(0) != 0;
    job.from_salloc = variable("SPANK_IBCHECK_CLIENT") == "salloc";
    job.requested = read_request();
    if (id == 0 || id > std::numeric_limits<JobId>::max() || job.node.empty()) {
        return Error{
            "SLURM_JOB_ID or SLURMD_NODENAME is not set; slurmd runs this command, and `ibcheck check` is for people"};
    }
    return job;
}

std::vector<std::string> Job::node_list() const {
    const Result<HostList> list = HostList::parse(nodes);
    return list && list->size() > 0 ? list->expand() : std::vector{node};
}

Level Job::level(const Settings& settings) const {
    return requested && (settings.allow_off || *requested > settings.level) ? *requested : settings.level;
}

RunDir::RunDir(JobId job, const std::string& folder) : folder_(folder), stem_(folder + "/" + std::to_string(job)) {}

Status RunDir::write(const std::string& suffix, const std::string& text) const {
    const Status made = make_folders(folder_);
    return made ? replace_file(stem_ + suffix, text) : made;
}

Status RunDir::post(const std::vector<std::string>& lines) const {
    // A leader speaks for its node and for its group, from two threads.
    static std::mutex mutex;
    const std::lock_guard lock(mutex);
    const Result<std::string> earlier = read_file(stem_ + ".message", 1U << 16U);
    std::string text = earlier ? *earlier : "";
    for (const std::string& line : lines) text += "ibcheck: " + printable(line) + "\n";
    return write(".message", text);
}

Status RunDir::watch_memlock() const {
    return write(".memlock", "");
}

void RunDir::mark_answered() const {
    (void)write(".answered", "");
}

void RunDir::clear() const {
    for (const char* suffix : {".message", ".memlock", ".answered"}) unlink((stem_ + suffix).c_str());
    for (const std::string& path : match_paths(folder_ + "/*.done")) {
        struct stat status {};
        if (stat(path.c_str(), &status) == 0 && std::time(nullptr) - status.st_mtime > mark_lifetime)
            unlink(path.c_str());
    }
}

void RunDir::leave_start(Seconds uptime) const {
    (void)write(".start", std::to_string(uptime.count()));  // without it, only this job's flaps go uncounted
}

std::optional<Seconds> RunDir::take_start() const {
    const Result<std::string> text = read_file(stem_ + ".start", 64);
    const std::optional<double> seconds =
        text && unlink((stem_ + ".start").c_str()) == 0 ? parse_decimal(*text) : std::nullopt;
    return seconds ? std::optional(Seconds(*seconds)) : std::nullopt;
}

void RunDir::leave_mark(const std::string& hook) const {
    (void)write("." + hook + ".done", "");  // without it, the job is only checked twice
}

bool RunDir::take_mark(const std::string& hook) const {
    return unlink((stem_ + "." + hook + ".done").c_str()) == 0;
}

}  // namespace ibcheck
