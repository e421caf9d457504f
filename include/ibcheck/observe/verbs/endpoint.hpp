#pragma once

#include <map>
#include <memory>
#include <string>
#include <vector>

#include "ibcheck/base/result.hpp"
#include "ibcheck/model/exchange.hpp"
#include "ibcheck/model/port.hpp"
#include "ibcheck/observe/verbs/handle.hpp"

namespace ibcheck::verbs {

// The devices for which libibverbs has a provider. Fails rather than give a list from which a shortage may have cut one
// of these ports.
Result<std::vector<std::string>> verbs_devices(const std::vector<Port>& ports);

// The folder from which libibverbs was loaded. It loads its providers from below there, once in a process.
std::string library_folder();

// What sysfs shows of an ACTIVE InfiniBand port, where each of its five files costs firmware as much as all of this.
struct ActiveLink {
    Rate rate;
    unsigned lid = 0, sm_lid = 0;
    uint32_t cap_mask = 0;
};
// Nothing for any other port, or if verbs cannot tell its rate.
std::optional<ActiveLink> active_link(const ibv_port_attr& attributes);

// An open port, with its address as it is now: P_Key indexes and GID slots move.
struct Endpoint {
    static Result<std::shared_ptr<const Endpoint>> open(const Port& port);
    // It needs no GPU. Nothing if the answer is unclear.
    std::optional<bool> registers_dmabuf() const;

    Handle<ibv_context, ibv_close_device> context;
    uint8_t port = 1;
    uint8_t gid_index = 0;
    std::string netdev;  // on RoCE, the interface that has that GID's address
    bool active = false;
    std::optional<ActiveLink> link;
    std::map<unsigned, uint16_t> pkey_indexes;
    Address address;  // with no GID if it has none in the site's subnet
    TrafficOptions traffic;
};

}  // namespace ibcheck::verbs
