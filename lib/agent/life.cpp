#include "ibcheck/agent/life.hpp"

#include <fcntl.h>
#include <malloc.h>
#include <sys/signalfd.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <unistd.h>

#include <csignal>

#include "ibcheck/agent/agent.hpp"
#include "ibcheck/base/install.hpp"
#include "ibcheck/base/log.hpp"
#include "ibcheck/base/process.hpp"
#include "surroundings.hpp"
#include "tenure.hpp"

namespace ibcheck::agent {
namespace {

constexpr Seconds refresh_interval{30};
// With no slurmd to end it, an agent that a script or a person has started ends by itself.
constexpr std::chrono::hours untied_lifetime(1);
// How soon it notices that it has become idle.
constexpr Seconds leaving_pause{0.02}, tidying_pause{2};

enum class Ending { Leave, Restart };

Descriptor take_signals() {
    sigset_t signals;
    sigemptyset(&signals);
    for (const int number : {SIGTERM, SIGINT, SIGHUP, SIGCHLD}) sigaddset(&signals, number);
    pthread_sigmask(SIG_BLOCK, &signals, nullptr);
    (void)std::signal(SIGPIPE, SIG_IGN);
    return Descriptor(signalfd(-1, &signals, SFD_CLOEXEC | SFD_NONBLOCK));
}

// SIGHUP only wakes the loop.
bool was_told_to_end(const Descriptor& signals) {
    bool told = false;
    for (signalfd_siginfo signal{}; read(signals.get(), &signal, sizeof signal) > 0;)
        told = told || signal.ssi_signo == SIGTERM || signal.ssi_signo == SIGINT;
    return told;
}

// It takes only so many in a row, so that one socket's callers cannot keep the other's waiting.
void accept_local(const Descriptor& socket, const std::function<void(rpc::Channel, uid_t)>& serve) {
    constexpr int in_a_row = 64;
    for (int taken = 0; taken < in_a_row; ++taken) {
        Descriptor caller{accept4(socket.get(), nullptr, nullptr, SOCK_CLOEXEC)};
        if (!caller) break;
        ucred peer{};
        socklen_t length = sizeof peer;
        if (getsockopt(caller.get(), SOL_SOCKET, SO_PEERCRED, &peer, &length) == 0)
            serve(rpc::Channel(std::move(caller)), peer.uid);
        errno = EAGAIN;
    }
    // With no descriptor left, the caller stays in the queue, and polling for it would spin.
    if (errno != EAGAIN) sleep_until(Deadline::in(leaving_pause));
}

Result<Ending> serve_until_end(node::Machine& machine, Tenure& tenure, const Descriptor& signals) {
    const Software software;
    // With the old libibverbs over new modules, a healthy node could fail its loopback. A caller that is turned away
    // calls again, and meets the successor.
    const auto is_outdated = [&](const Agent& agent) { return agent.await_idle({}) && software.has_changed(); };
    Agent agent(machine, rpc::tcp(), tenure.tied(), [&] { return !is_outdated(agent) || kill(getpid(), SIGHUP) != 0; });
    unlink(silence_path(machine).c_str());
    const Result<Descriptor> socket = rpc::listen_locally(socket_path(machine));
    if (!socket) return socket.error();
    // Users have a socket of their own, since they could otherwise fill the queue in which a prolog must find room.
    const Result<Descriptor> users = rpc::listen_locally(users_socket_path(machine), 0666);
    if (!users) return users.error();

    std::string log;
    bool leaving = false, untidy = false;
    for (Deadline next_refresh, next_look;;) {
        if (next_refresh.passed()) {
            const node::CheckContext context = agent.refresh();
            if (context.site->slurm) log = context.site->slurm->slurmd_log(context.node, machine.host_name());
            log_beside_slurmd(log);
            limit_to_cgroup();
            next_refresh = Deadline::in(refresh_interval);
            untidy = true;
        }
        if (next_look.passed()) {
            if (!leaving) agent.watch_jobs();
            next_look = Deadline::in(watch::Watch::interval);
        }
        Deadline wake = next_refresh.or_earlier(next_look);
        if (leaving) {
            wake = wake.within(leaving_pause);
        } else {
            for (const std::optional<Seconds>& due : {agent.run_timer(), agent.run_line_rate_timer()}) {
                if (due) wake = wake.within(*due);
            }
        }
        if (untidy) wake = wake.within(tidying_pause);
        std::array<pollfd, 4> entries{{{socket->get(), POLLIN, 0},
                                       {signals.get(), POLLIN, 0},
                                       tenure.lifeline(),
                                       {leaving ? -1 : users->get(), POLLIN, 0}}};
        const bool is_quiet = poll(entries.data(), entries.size(), wake.poll_timeout()) == 0;

        if (entries[2].revents != 0) tenure.untie();
        const bool is_unused = !tenure.tied() && agent.unused_for() > untied_lifetime;
        leaving = was_told_to_end(signals) || leaving || entries[2].revents != 0 || is_unused;
        reap_children();
        if (leaving && agent.await_idle({})) return Ending::Leave;
        if (is_outdated(agent)) return Ending::Restart;
        if (entries[3].revents != 0)
            accept_local(*users, [&](rpc::Channel caller, uid_t user) { agent.serve_owner(std::move(caller), user); });
        if (entries[0].revents != 0) {
            unlink(silence_path(machine).c_str());
            log_beside_slurmd(log);
            // The socket's mode keeps users out already.
            accept_local(*socket, [&](rpc::Channel caller, uid_t user) {
                if (user == 0) agent.serve_local(std::move(caller));
            });
            untidy = true;
        } else if (is_quiet && untidy && agent.await_idle({})) {
            malloc_trim(0);
            limit_to_cgroup();
            untidy = false;
        }
    }
}

}  // namespace

std::string socket_path(const node::Machine& machine) {
    return machine.run_folder() + "/agent.socket";
}

std::string users_socket_path(const node::Machine& machine) {
    return machine.run_folder() + "/users.socket";
}

std::string silence_path(const node::Machine& machine) {
    return machine.run_folder() + "/silent";
}

bool slurmd_is_tied(const node::Machine& machine) {
    return Tenure(machine.run_folder()).tied();
}

Status run_agent(node::Machine& machine, bool from_plugin) {
    const Descriptor signals = take_signals();
    const std::string program = command_path();
    if (Status made = make_folders(machine.run_folder()); !made) return made;
    Tenure tenure(machine.run_folder());
    if (from_plugin && !tenure.tied()) return {};
    if (from_plugin) note_home(machine.run_folder());
    const Result<bool> taken = tenure.take();
    if (!taken) return taken.error();
    if (!*taken) return {};
    if (!from_plugin && tenure.tied()) go_home(machine.run_folder());
    settle_in();

    const Result<Ending> ending = serve_until_end(machine, tenure, signals);
    if (!ending) return ending.error();
    if (*ending == Ending::Leave || !may_exist(program)) return {};
    execl(program.c_str(), program.c_str(), "agent", nullptr);
    return system_error("cannot start " + program + " again", errno);
}

}  // namespace ibcheck::agent
