#include "ibcheck/group/tcp_ports.hpp"

#include <cerrno>

#include "channel.hpp"

namespace ibcheck::group {

Status can_listen(const config::PortRange& ports) {
    const Result<Descriptor> listener = listen_on(ports.usable());
    return listener ? Status{} : listener.error();
}

Status can_call(const std::string& host, const config::PortRange& ports, Deadline deadline) {
    const std::vector<SocketAddress> addresses = resolve(host);
    if (addresses.empty()) return Error{"the name does not resolve"};
    for (const unsigned port : {ports.usable().front(), ports.usable().back()}) {
        Channel channel = dial(addresses.front(), port);
        if (channel.await<Hello>(deadline) || channel.error() == ECONNREFUSED) continue;
        return Error{"port " + std::to_string(port) + ": " + (channel.open() ? "no answer" : channel.why_closed())};
    }
    return {};
}

}  // namespace ibcheck::group
