// The helper that runs libslurm, and answers the calls of child.cpp on its standard input. It is a program of its own
// because slurm_init parses all of slurm.conf, which a healthy job should not wait for, and because libslurm's name
// changes with every Slurm release.
#include <unistd.h>

#include <thread>

#include "answers.hpp"
#include "ibcheck/base/channel.hpp"
#include "ibcheck/slurm/conf.hpp"
#include "versions.hpp"

namespace ibcheck::slurm {
namespace {

// A call that is still retrying must not reach slurmctld after the check that made it has gone.
void exit_with_parent() {
    pollfd entry{STDIN_FILENO, POLLRDHUP, 0};
    while (poll(&entry, 1, -1) <= 0) continue;
    _exit(0);
}

void serve_parent() {
    LocalScheduler scheduler;
    answer_for_slurmctld(scheduler);
    // This comes before slurm_init, which may set SLURM_CONF.
    answer_for_slurmdbd(scheduler, !SlurmConf::locate().empty());
    slurm_init(nullptr);

    Channel parent{Descriptor(STDIN_FILENO)};
    parent.trust(SIZE_MAX);
    while (parent.open()) {
        const std::optional<SlurmRequest> request = parent.receive<SlurmRequest>(Deadline::in(std::chrono::hours(1)));
        if (!request) continue;
        Result<Json::Value> result = scheduler.ask(*request);
        Json::Value answer;
        if (result) {
            answer["value"] = std::move(*result);
        } else {
            answer["error"] = result.error().message;
        }
        parent.send_line(json_line(answer));
    }
}

}  // namespace
}  // namespace ibcheck::slurm

int main() {
    std::thread(ibcheck::slurm::exit_with_parent).detach();
    ibcheck::slurm::serve_parent();
    _exit(0);
}
