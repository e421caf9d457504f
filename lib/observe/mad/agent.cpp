// libibmad lays out the packets and libibumad carries them. libibmad's own calls would retry for three seconds and
// write to stderr.
#include "ibcheck/observe/mad/agent.hpp"

#include <infiniband/mad.h>
#include <infiniband/umad.h>

#include <algorithm>
#include <cerrno>
#include <vector>

#include "ibcheck/base/file.hpp"
#include "ibcheck/base/time.hpp"

namespace ibcheck::mad {
namespace {

int class_of(Query::Route route) {
    if (route == Query::Route::Performance) return IB_PERFORMANCE_CLASS;
    return route == Query::Route::Lid ? IB_SMI_CLASS : IB_SMI_DIRECT_CLASS;
}

class UmadAgent : public Agent {
  public:
    UmadAgent(int handle, int port) : handle_(handle), port_(port) {}
    UmadAgent(const UmadAgent&) = delete;
    UmadAgent& operator=(const UmadAgent&) = delete;
    ~UmadAgent() override { umad_close_port(handle_); }

    Reply get(const Query& query) override {
        const int kind = class_of(query.route);
        if (agents_.count(kind) == 0) agents_[kind] = umad_register(handle_, kind, 1, 0, nullptr);
        std::vector<uint8_t> packet(umad_size() + IB_MAD_SIZE);
        const int length = agents_[kind] < 0 ? -1 : build(query, packet.data());
        if (length < 0 || umad_send(handle_, agents_[kind], packet.data(), length, query.timeout_ms, 0) < 0)
            return {Reply::Kind::Refused, {}};
        return await_reply(packet.data(), kind, query.timeout_ms);
    }

  private:
    int build(const Query& query, void* packet) {
        const bool performance = query.route == Query::Route::Performance;
        ib_rpc_t call{};
        call.mgtclass = class_of(query.route);
        call.method = IB_MAD_METHOD_GET;
        call.attr.id = query.attribute;
        call.attr.mod = performance ? 0 : static_cast<unsigned>(query.port);
        call.dataoffs = IB_SMP_DATA_OFFS;  // the same in both classes
        call.datasz = performance ? IB_PC_DATA_SZ : IB_SMP_DATA_SIZE;
        call.trid = ++transaction_;
        ib_portid_t target{};
        target.lid = static_cast<int>(query.lid);
        target.drpath.drslid = target.drpath.drdlid = 0xffff;
        if (query.route == Query::Route::OneHop || query.route == Query::Route::Directed) {
            if (query.path.size() + 2 > IB_SUBNET_PATH_HOPS_MAX) return -1;
            target.drpath.cnt = 1 + static_cast<int>(query.path.size());
            target.drpath.p[1] = static_cast<uint8_t>(port_);
            std::copy(query.path.begin(), query.path.end(), &target.drpath.p[2]);
        }
        Reply request;
        if (performance) {
            target.qp = 1;
            target.qkey = IB_DEFAULT_QP1_QKEY;
            mad_set_field(request.data.data(), 0, IB_PC_PORT_SELECT_F, static_cast<uint32_t>(query.port));
        }
        return mad_build_pkt(packet, &call, &target, nullptr, request.data.data());
    }

    Reply await_reply(void* packet, int kind, int timeout_ms) const {
        // The kernel reports the time-out itself; ours only covers a kernel that does not.
        const Deadline deadline = Deadline::in(std::chrono::milliseconds(timeout_ms + timeout_ms / 5));
        for (bool first = true; first || !deadline.passed(); first = false) {
            int length = IB_MAD_SIZE;
            if (umad_recv(handle_, packet, &length, std::max(deadline.poll_timeout(), 1)) < 0) break;
            auto* mad = static_cast<uint8_t*>(umad_get_mad(packet));
            // The kernel owns the upper half of the transaction id.
            if (static_cast<uint32_t>(mad_get_field64(mad, 0, IB_MAD_TRID_F)) != transaction_) continue;
            if (umad_status(packet) != 0) break;
            Reply reply{Reply::Kind::Answered, {}};
            if (mad_get_field(mad, 0, kind == IB_SMI_DIRECT_CLASS ? IB_DRSMP_STATUS_F : IB_MAD_STATUS_F) != 0)
                reply.kind = Reply::Kind::Refused;
            std::copy_n(mad + IB_SMP_DATA_OFFS, reply.data.size(), reply.data.begin());
            return reply;
        }
        return {};
    }

    int handle_;
    int port_;
    uint32_t transaction_ = 0;
    std::map<int, int> agents_;  // by management class
};

}  // namespace

Result<std::unique_ptr<Agent>> open_agent(const Port& port) {
    // Asked first, because libibumad would complain on stderr.
    if (!may_exist("/sys/class/infiniband_mad/abi_version")) return Error{"ib_umad is not loaded"};
    const int handle = umad_open_port(port.adapter.name.c_str(), port.number);
    if (handle < 0) return system_error("cannot open its umad device", errno != 0 ? errno : -handle);
    return std::unique_ptr<Agent>(std::make_unique<UmadAgent>(handle, port.number));
}

}  // namespace ibcheck::mad
