#include "loopback.hpp"

#include <unistd.h>

#include <algorithm>

#include "ibcheck/base/bounded.hpp"
#include "ibcheck/observe/verbs/exchange.hpp"

namespace ibcheck {
namespace {

struct Probe {
    std::shared_ptr<const Endpoint> endpoint;
    std::optional<Finding> finding;
};

// An ordinary user may lack access to the device, or the locked memory.
Finding cannot_test(const Port& port, const std::string& cause, bool denied) {
    const Code& kind = denied || geteuid() != 0 ? code::check_skipped : code::check_error;
    return kind(port, "no loopback test: " + cause);
}

Probe probe_port(const Port& port, Deadline deadline) {
    bool denied = false;
    const auto endpoint = Endpoint::open(port, denied);
    if (!endpoint) return {nullptr, cannot_test(port, endpoint.error().message, denied)};
    const Address& address = (*endpoint)->address;
    if (address.pkeys.empty())
        return {nullptr, code::check_skipped(port, "no traffic test: it is a full member of no partition")};
    const ExchangeResult result = loopback(*endpoint, deadline);
    if (result.status == ExchangeStatus::Passed) return {*endpoint, std::nullopt};
    // Whether a RoCE GID with no IP address behind it works is up to the driver.
    if (address.roce && address.subnet.empty())
        return {nullptr, code::check_skipped(port, "no traffic test: it has no IP address")};
    if (result.status == ExchangeStatus::Aborted) return {nullptr, cannot_test(port, result.detail, false)};
    if (result.status == ExchangeStatus::Stalled)
        return {nullptr, code::check_timeout(port, "the loopback gave no completion")};
    return {nullptr, code::loopback_failed(port, result.detail, "a transfer to itself")};
}

}  // namespace

bool Probes::failed_on(const std::string& port) const {
    return std::any_of(findings.begin(), findings.end(), [&](const Finding& finding) {
        return finding.code == code::loopback_failed.name && finding.port == port;
    });
}

bool Probes::any_failed() const {
    return verdict_of(findings) == Verdict::Fault;
}

Probes probe(Snapshot& snapshot, Deadline deadline) {
    if (std::none_of(snapshot.ports.begin(), snapshot.ports.end(), [](const Port& port) { return port.checked; }))
        return {};
    const auto listed = call_bounded(deadline, [all = snapshot.ports] { return verbs_devices(all); });
    if (!listed) return {{code::check_timeout("libibverbs did not list its devices in time")}, {}, false};
    if (!*listed) return {{code::check_error(listed->error().message)}, {}, false};
    const std::vector<std::string>& devices = snapshot.stack.verbs_devices.emplace(**listed);

    std::vector<Port> ports;
    std::copy_if(snapshot.ports.begin(), snapshot.ports.end(), std::back_inserter(ports), [&](const Port& port) {
        return port.checked && port.active() && port.has_rc() &&
               std::count(devices.begin(), devices.end(), port.adapter.name) > 0;
    });
    const Deadline polled = deadline - std::min(deadline.left() / 10, Seconds(0.2));
    const auto results = map_bounded(ports, deadline, [polled](const Port& port) { return probe_port(port, polled); });
    Probes probes;
    for (size_t i = 0; i < ports.size(); ++i) {
        const Probe result =
            results[i].value_or(Probe{nullptr, code::check_timeout(ports[i], "the driver did not return")});
        if (result.endpoint) probes.endpoints[ports[i].name()] = result.endpoint;
        if (result.finding) probes.findings.push_back(*result.finding);
    }
    probes.all_passed = verdict_of(probes.findings) == Verdict::Ok;
    return probes;
}

}  // namespace ibcheck
