#include "port_test.hpp"

#include <unistd.h>

#include "ibcheck/observe/sysfs/observe.hpp"

namespace ibcheck::node {

PortTest::PortTest(Machine& machine, Task task, Deadline deadline)
    : machine_(machine), worker_(machine.worker(task.port.adapter.name)), task_(std::move(task)), deadline_(deadline) {
    tried_.port = task_.port;
}

std::optional<PortTest::Outcome> PortTest::operator()() {
    if (!run_) begin();
    if (run_) {
        const std::optional<ExchangeResult> result = run_->poll();
        if (!result) return std::nullopt;
        tried_.result = *result;
    }
    if (!tried_.fit_for_pairs()) return Outcome{tried_, {}};
    return Outcome{tried_, {task_.endpoint, run_}};
}

void PortTest::begin() {
    tried_.unprivileged = geteuid() != 0;
    if (!task_.endpoint) {
        const auto opened = machine_.open_port(tried_.port);
        if (!opened) {
            const std::errc kind = opened.error().kind;
            if (kind == std::errc::permission_denied || kind == std::errc::operation_not_permitted)
                tried_.unprivileged = true;
            tried_.result.detail = opened.error().message;
            return;
        }
        // The endpoint outlives its queue pairs, so the hold lasts as long as our traffic.
        const bool is_watched = needs_watching(tried_.port);
        const auto held = std::make_shared<std::pair<std::shared_ptr<void>, std::shared_ptr<const verbs::Endpoint>>>(
            is_watched ? machine_.traffic()->hold(machine_.tree(), tried_.port) : nullptr, *opened);
        task_.endpoint = worker_.own(std::shared_ptr<const verbs::Endpoint>(held, opened->get()));
    }
    const verbs::Endpoint& endpoint = *task_.endpoint;
    const Address& address = endpoint.address;
    if (task_.asks_dmabuf) tried_.port.adapter.dmabuf = endpoint.registers_dmabuf();
    if (address.gid.empty()) {
        tried_.obstacle = Loopback::Obstacle::NoAddress;
    } else if (address.pkeys.empty()) {
        tried_.obstacle = Loopback::Obstacle::NoPartition;
    } else if (!address.subnet.empty() && sysfs::is_in_vrf(machine_.tree(), tried_.port, endpoint.gid_index)) {
        tried_.obstacle = Loopback::Obstacle::InVrf;
    } else {
        tried_.no_ip_address = address.roce && address.subnet.empty();
        run_ = worker_.own(std::make_shared<verbs::LoopbackRun>(task_.endpoint, deadline_, task_.plan));
    }
}

}  // namespace ibcheck::node
