// libslurm runs in a child process, because it exits on a slurm.conf that it dislikes and retries a silent controller
// for as long as it likes. Each call is one line of JSON, and so is its answer.
#include "ibcheck/slurm/scheduler.hpp"

#include <unistd.h>

#include <csignal>
#include <mutex>
#include <utility>

#include "ibcheck/base/channel.hpp"
#include "ibcheck/base/environment.hpp"
#include "ibcheck/base/install.hpp"
#include "ibcheck/base/process.hpp"
#include "ibcheck/slurm/conf.hpp"

namespace ibcheck::slurm {
namespace {

class ChildScheduler : public Scheduler {
  public:
    ChildScheduler(std::vector<std::string> command, Deadline deadline)
        : command_(std::move(command)), deadline_(deadline), call_limit_(deadline.left() / 2) {}
    ~ChildScheduler() override { end_child(); }

    Result<Json::Value> ask(const SlurmRequest& request) override {
        const Result<std::string> line = exchange(request);
        if (!line) return line.error();
        Result<Json::Value> answer = parse_json(*line);
        if (!answer) return answer;
        if (answer->isMember("error")) return Error{(*answer)["error"].asString()};
        return std::move((*answer)["value"]);
    }

    Seconds time_left() const override { return deadline_.left(); }

  private:
    Status start() {
        Result<std::pair<Channel, Channel>> ends = channel_pair();
        if (!ends) return Error{"cannot ask Slurm: " + ends.error().message};
        const Streams streams{ends->second.descriptor(), STDERR_FILENO, STDERR_FILENO};
        const Result<pid_t> child = start_child(command_, own_environment(), streams);
        if (!child) return Error{"cannot ask Slurm: " + child.error().message};
        child_ = *child;
        channel_ = std::move(ends->first);
        channel_.trust(SIZE_MAX);  // the table of a large cluster's nodes is one line
        return {};
    }

    // It is not waited for, since it may be stuck where even SIGKILL does not reach.
    void end_child() {
        if (child_ <= 0) return;
        kill(child_, SIGKILL);
        abandon_child(std::exchange(child_, 0));
    }

    // After one silence no call is made, so that the time that is left goes to the checks and the record.
    Result<std::string> exchange(const SlurmRequest& request) {
        const std::lock_guard lock(mutex_);
        if (usable_ && child_ == 0) usable_ = start();
        if (!usable_) return usable_.error();
        const Deadline deadline = deadline_.within(call_limit_);
        if (!deadline.passed()) channel_.send(request);
        if (std::optional<std::string> line = channel_.receive_line(deadline)) return std::move(*line);
        usable_ = Error{channel_.open()
                            ? request.daemon + " did not answer in time"
                            : "cannot ask Slurm: libslurm gave up or is missing; see the message on standard error"};
        end_child();
        return usable_.error();
    }

    std::vector<std::string> command_;
    Deadline deadline_;
    Seconds call_limit_;
    std::mutex mutex_;
    Status usable_;
    Channel channel_;
    pid_t child_ = 0;
};

Result<SlurmConf> fetch_conf() {
    const std::string failure = "this host has no slurm.conf, and none could be fetched: ";
    const std::unique_ptr<Scheduler> scheduler = open_scheduler(Deadline::in(Seconds(10)));
    const Result<std::string> settings = scheduler->running_conf();
    if (!settings) return Error{failure + settings.error().message};
    const Result<std::string> plugstack = scheduler->fetched_plugstack();
    if (!plugstack) return Error{failure + plugstack.error().message};
    return SlurmConf::of_controller(*settings, *plugstack);
}

}  // namespace

std::unique_ptr<Scheduler> open_scheduler(Deadline deadline) {
    return open_scheduler({module_path("ibcheck_slurm")}, deadline);
}

std::unique_ptr<Scheduler> open_scheduler(std::vector<std::string> helper, Deadline deadline) {
    return std::make_unique<ChildScheduler>(std::move(helper), deadline);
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
