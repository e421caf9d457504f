// libslurm runs in a child process, because it exits on a slurm.conf that it dislikes and retries a silent controller
// for as long as it likes. Each call is one line of JSON, and so is its answer.
#include "ibcheck/slurm/scheduler.hpp"

#include <poll.h>
#include <sys/socket.h>
#include <unistd.h>

#include <cerrno>
#include <csignal>
#include <mutex>
#include <utility>

#include "call_fields.hpp"
#include "ibcheck/base/environment.hpp"
#include "ibcheck/base/process.hpp"
#include "ibcheck/slurm/conf.hpp"

namespace ibcheck::slurm {
namespace {

using Text = const std::string&;

class ChildScheduler : public Scheduler {
    template <class T, class... Arguments>
    Result<T> call(const char* name, const Arguments&... arguments) {
        return call_to<T>("slurmctld", name, arguments...);
    }

    template <class T, class... Arguments>
    Result<T> call_to(const char* daemon, const char* name, const Arguments&... arguments) {
        Json::Value request(Json::arrayValue);
        request.append(name);
        (request.append(to_json(arguments)), ...);
        const Result<std::string> line = exchange(daemon, json_line(request) + "\n");
        const Result<Json::Value> answer = line ? parse_json(*line) : line.error();
        if (!answer) return answer.error();
        if (answer->isMember("error")) return Error{(*answer)["error"].asString()};
        return from_json<T>((*answer)["value"]);
    }

  public:
    ChildScheduler(std::vector<std::string> command, Deadline deadline)
        : command_(std::move(command)), deadline_(deadline), call_limit_(deadline.left() / 2) {}
    ChildScheduler(const ChildScheduler&) = delete;
    ChildScheduler& operator=(const ChildScheduler&) = delete;
    ~ChildScheduler() override { end_child(); }

    Result<NodeStatus> node(Text name) override { return call<NodeStatus>("node", name); }
    Result<std::vector<NodeStatus>> nodes() override { return call<std::vector<NodeStatus>>("nodes"); }
    Status drain(Text node, Text reason) override { return call<std::monostate>("drain", node, reason); }
    Status undrain(Text node) override { return call<std::monostate>("undrain", node); }
    Status resume(Text node) override { return call<std::monostate>("resume", node); }
    Status set_node_comment(Text node, Text text) override { return call<std::monostate>("comment", node, text); }
    Result<JobStatus> job(JobId id) override { return call<JobStatus>("job", id); }
    Result<std::vector<Component>> components(JobId id) override {
        return call<std::vector<Component>>("components", id);
    }
    Result<std::string> partition_nodes(Text name) override { return call<std::string>("partition", name); }
    Result<std::vector<Reservation>> reservations() override { return call<std::vector<Reservation>>("reservations"); }
    Status set_admin_comment(JobId id, Text text) override { return call<std::monostate>("admin_comment", id, text); }
    Result<bool> requeue(JobId id) override { return call<bool>("requeue", id); }
    Status set_excluded(JobId id, Text nodes) override { return call<std::monostate>("exclude", id, nodes); }
    Status fail(JobId id) override { return call<std::monostate>("fail", id); }
    Status notify(JobId id, Text message) override { return call<std::monostate>("notify", id, message); }
    Result<std::vector<JobRun>> current_runs(JobId id) override {
        return call<std::vector<JobRun>>("current_runs", id);
    }
    Result<std::vector<JobRun>> accounted_runs(const JobName& name) override {
        return call_to<std::vector<JobRun>>("slurmdbd", "accounted_runs", name);
    }
    Result<std::vector<NodeEvent>> node_events(Text reason, WallTime since) override {
        return call_to<std::vector<NodeEvent>>("slurmdbd", "node_events", reason, since);
    }
    Status set_accounted_comment(const JobRun& run, Text text) override {
        return call_to<std::monostate>("slurmdbd", "accounted_comment", run, text);
    }
    Result<std::string> running_conf() override { return call<std::string>("running_conf"); }
    Result<std::string> fetched_plugstack() { return call<std::string>("fetched_plugstack"); }

  private:
    Status start() {
        std::array<int, 2> ends{};
        if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends.data()) != 0)
            return system_error("cannot ask Slurm", errno);
        socket_ = Descriptor(ends[0]);
        const Descriptor far(ends[1]);
        const Result<pid_t> child = start_child(command_, own_environment(), {far.get(), STDERR_FILENO, STDERR_FILENO});
        if (!child) return Error{"cannot ask Slurm: " + child.error().message};
        child_ = *child;
        return {};
    }

    // It is not waited for, since it may be stuck where even SIGKILL does not reach.
    void end_child() {
        if (child_ <= 0) return;
        kill(child_, SIGKILL);
        abandon_child(std::exchange(child_, 0));
    }

    Result<std::string> talk(const char* daemon, std::string_view request, Deadline deadline) {
        std::string answer;
        std::array<char, 16384> chunk{};
        while (!ends_with(answer, "\n")) {
            if (deadline.passed()) return Error{std::string(daemon) + " did not answer in time"};
            pollfd entry{socket_.get(), static_cast<short>(request.empty() ? POLLIN : POLLOUT), 0};
            if (poll(&entry, 1, deadline.poll_timeout()) <= 0) continue;
            const ssize_t length = request.empty()
                                       ? recv(entry.fd, chunk.data(), chunk.size(), MSG_DONTWAIT)
                                       : send(entry.fd, request.data(), request.size(), MSG_DONTWAIT | MSG_NOSIGNAL);
            if (length < 0 && (errno == EAGAIN || errno == EINTR)) continue;
            if (length <= 0) return Error{"cannot ask Slurm: libslurm gave up; see its message on standard error"};
            if (request.empty()) answer.append(chunk.data(), static_cast<size_t>(length));
            request.remove_prefix(std::min(request.size(), static_cast<size_t>(length)));
        }
        return answer;
    }

    // After one silence no call is made, so that the time that is left goes to the checks and the record.
    Result<std::string> exchange(const char* daemon, const std::string& request) {
        const std::lock_guard lock(mutex_);
        if (usable_ && !socket_) usable_ = start();
        if (!usable_) return usable_.error();
        Result<std::string> answer = talk(daemon, request, deadline_.within(call_limit_));
        if (!answer) {
            usable_ = answer.error();
            end_child();
        }
        return answer;
    }

    std::vector<std::string> command_;
    Deadline deadline_;
    Seconds call_limit_;
    std::mutex mutex_;
    Status usable_;
    Descriptor socket_;
    pid_t child_ = 0;
};

}  // namespace

std::unique_ptr<Scheduler> open_scheduler(std::vector<std::string> command, Deadline deadline) {
    return std::make_unique<ChildScheduler>(std::move(command), deadline);
}

static Result<SlurmConf> fetch_conf() {
    ChildScheduler scheduler({"/proc/self/exe", libslurm_argument}, Deadline::in(Seconds(10)));
    const Result<std::string> settings = scheduler.running_conf();
    const Result<std::string> plugstack = settings ? scheduler.fetched_plugstack() : settings;
    if (!plugstack)
        return Error{"this host has no slurm.conf, and none could be fetched: " + plugstack.error().message};
    return SlurmConf::of_controller(*settings, *plugstack);
}

bool is_configless_client() {
    // On a host that has nothing of Slurm, libslurm would search DNS in vain.
    const bool has_slurm =
        !variable("SLURM_CONF_SERVER").empty() || !find_program("srun").empty() || may_exist(SLURM_BIN "/srun");
    return SlurmConf::locate().empty() && has_slurm;
}

Result<SlurmConf> cluster_conf() {
    if (!is_configless_client()) return SlurmConf::load();
    static const Result<SlurmConf> fetched = fetch_conf();
    return fetched;
}

}  // namespace ibcheck::slurm
