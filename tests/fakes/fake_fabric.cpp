#include "fake_fabric.hpp"

#include <infiniband/mad.h>

namespace ibcheck {

using mad::Query;
using mad::Reply;

class FakeFabric::HostAgent : public mad::Agent {
  public:
    HostAgent(FakeFabric& fabric, unsigned host) : fabric_(fabric), host_(host) {}

    Reply get(const Query& query) override {
        const std::lock_guard lock(fabric_.mutex_);
        const Reply reply = fabric_.answer(host_, query);
        ++fabric_.sent;
        if (reply.kind != Reply::Kind::Answered) ++fabric_.lost;
        return reply;
    }

  private:
    FakeFabric& fabric_;
    unsigned host_;
};

void FakeFabric::add_switch(unsigned lid, const std::string& name, int count) {
    devices[lid] = {.name = name, .type = IB_NODE_SWITCH, .ports = count};
}

void FakeFabric::join(End a, End b) {
    devices.try_emplace(a.first);
    devices.try_emplace(b.first);
    ports[a] = {.peer = b};
    ports[b] = {.peer = a};
}

std::unique_ptr<mad::Agent> FakeFabric::agent_of(unsigned host) {
    return std::make_unique<HostAgent>(*this, host);
}

bool FakeFabric::is_up(End end) const {
    const auto own = ports.find(end);
    if (own == ports.end()) return false;
    const End peer = own->second.peer;
    return !own->second.down && !ports.at(peer).down && !devices.at(end.first).off && !devices.at(peer.first).off;
}

bool FakeFabric::cross(End& at, int port) {
    if (!is_up({at.first, port})) return false;
    Port& own = ports.at({at.first, port});
    at = own.peer;
    return !own.silent && (own.loses_every == 0 || ++own.crossings % own.loses_every != 0);
}

// The subnet manager routes round a link that is down, and not round one that is silent.
bool FakeFabric::reaches(unsigned from, unsigned to, std::set<unsigned>& seen) const {
    if (from == to) return true;
    if (!seen.insert(from).second) return false;
    for (int port = 1; port <= devices.at(from).ports; ++port) {
        if (is_up({from, port}) && ports.at({from, port}).peer.first == to) return !ports.at({from, port}).silent;
    }
    for (int port = 1; port <= devices.at(from).ports; ++port) {
        if (is_up({from, port}) && reaches(ports.at({from, port}).peer.first, to, seen)) return true;
    }
    return false;
}

Reply FakeFabric::answer(unsigned host, const Query& query) {
    End at{host, 1};
    if (query.route == Query::Route::Own) return describe(at, query);
    if (!cross(at, 1)) return {};
    if (query.route == Query::Route::Lid) return describe({host, 1}, query);
    if (query.route == Query::Route::Performance) {
        std::set<unsigned> seen;
        return reaches(at.first, query.lid, seen) ? count(query) : Reply();
    }
    for (const uint8_t port : query.path) {
        if (!cross(at, port)) return {};
    }
    return devices.at(at.first).locked ? Reply() : describe(at, query);
}

Reply FakeFabric::describe(End at, const Query& query) const {
    const Device& device = devices.at(at.first);
    Reply reply{Reply::Kind::Answered};
    const auto put = [&](MAD_FIELDS field, auto value) {
        mad_set_field(reply.data.data(), 0, field, static_cast<uint32_t>(value));
    };
    if (query.attribute == IB_ATTR_NODE_INFO) {
        put(IB_NODE_TYPE_F, device.type);
        put(IB_NODE_NPORTS_F, device.ports);
        put(IB_NODE_LOCAL_PORT_F, at.second);
        mad_set_field64(reply.data.data(), 0, IB_NODE_GUID_F, at.first);
    } else if (query.attribute == IB_ATTR_NODE_DESC) {
        std::copy(device.name.begin(), device.name.end(), reply.data.begin());
    } else if (query.attribute == IB_ATTR_PORT_INFO) {
        const End end{at.first, query.port};
        put(IB_PORT_LID_F, at.first);
        put(IB_PORT_CAPMASK_F, 0x4000);
        put(IB_PORT_STATE_F, is_up(end) ? 4 : 1);
        put(IB_PORT_LINK_WIDTH_ACTIVE_F, is_up(end) && ports.at(end).narrow ? 1 : 2);
        put(IB_PORT_LINK_SPEED_EXT_ACTIVE_F, 4);
    }
    return reply;
}

Reply FakeFabric::count(const Query& query) {
    Reply reply{Reply::Kind::Answered};
    uint8_t* data = reply.data.data();
    if (query.attribute == CLASS_PORT_INFO) {
        data[7] = devices.at(query.lid).wide ? 0x40 : 0;
        return reply;
    }
    Port& port = ports.at({query.lid, query.port});
    port.errors += port.errors_at_each_read;
    if (query.attribute == IB_GSI_PORT_COUNTERS_EXT) {
        mad_set_field64(data, 0, IB_PC_EXT_ERR_SYM_F, port.errors);
        mad_set_field64(data, 0, IB_PC_EXT_LINK_DOWNED_F, port.falls);
    } else {
        mad_set_field(data, 0, IB_PC_ERR_SYM_F, static_cast<uint32_t>(std::min<uint64_t>(port.errors, 0xffff)));
        mad_set_field(data, 0, IB_PC_LINK_DOWNED_F, static_cast<uint32_t>(port.falls));
    }
    return reply;
}

}  // namespace ibcheck
