// libibmad lays out the packets and libibumad carries them. libibmad's own calls would retry for three seconds and
// write to stderr.
#include "ibcheck/observe/mad/agent.hpp"

#include <fmt/core.h>
#include <infiniband/mad.h>
#include <infiniband/umad.h>

#include <algorithm>
#include <cerrno>
#include <vector>

#include "ibcheck/base/file.hpp"
#include "ibcheck/base/text.hpp"
#include "ibcheck/base/time.hpp"

namespace ibcheck::mad {
namespace {

int class_of(Query::Route route) {
    if (route == Query::Route::Performance) return IB_PERFORMANCE_CLASS;
    return route == Query::Route::Lid ? IB_SMI_CLASS : IB_SMI_DIRECT_CLASS;
}

// A port's table may have a tenant's key first, which its switch does not share. Each read is a command to firmware.
uint16_t default_pkey_index(const Port& port) {
    const std::string folder = fmt::format("/sys/class/infiniband/{}/ports/{}/pkeys/", port.adapter.name, port.number);
    for (uint16_t index = 0; index < 128; ++index) {
        const Result<std::string> text = read_file(folder + std::to_string(index), 64);
        if (!text) break;
        if ((parse_unsigned(trim(*text), 16).value_or(0) & 0x7fffU) == 0x7fffU) return index;
    }
    return 0;
}

class UmadAgent : public Agent {
  public:
    UmadAgent(int handle, int port, uint16_t pkey_index) : handle_(handle), port_(port), pkey_index_(pkey_index) {}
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
            target.pkey_idx = pkey_index_;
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
            const uint32_t status =
                mad_get_field(mad, 0, kind == IB_SMI_DIRECT_CLASS ? IB_DRSMP_STATUS_F : IB_MAD_STATUS_F);
            Reply reply{status == 0 ? Reply::Kind::Answered : Reply::Kind::Refused, {}};
            if (status == IB_MAD_STS_BUSY) reply.kind = Reply::Kind::Busy;
            std::copy_n(mad + IB_SMP_DATA_OFFS, reply.data.size(), reply.data.begin());
            return reply;
        }
        return {};
    }

    int handle_;
    int port_;
    uint16_t pkey_index_;
    uint32_t transaction_ = 0;
    std::map<int, int> agents_;  // by management class
};

Result<std::unique_ptr<Agent>> open_umad(const std::string& device, int port, uint16_t pkey_index) {
    const int handle = umad_open_port(device.c_str(), port);
    if (handle < 0) return system_error("cannot open the umad device of " + device, errno != 0 ? errno : -handle);
    return std::unique_ptr<Agent>(std::make_unique<UmadAgent>(handle, port, pkey_index));
}

class SplitAgent : public Agent {
  public:
    SplitAgent(std::unique_ptr<Agent> data, std::unique_ptr<Agent> smi, int smi_port)
        : data_(std::move(data)), smi_(std::move(smi)), smi_port_(smi_port) {}

    Reply get(const Query& query) override {
        if (query.route == Query::Route::Performance) return data_->get(query);
        Query through = query;
        if (query.route == Query::Route::Own) through.port = smi_port_;
        return smi_->get(through);
    }

  private:
    std::unique_ptr<Agent> data_, smi_;
    int smi_port_;
};

}  // namespace

std::unique_ptr<Agent> split_agent(std::unique_ptr<Agent> data, std::unique_ptr<Agent> smi, int smi_port) {
    return std::make_unique<SplitAgent>(std::move(data), std::move(smi), smi_port);
}

Result<std::unique_ptr<Agent>> open_agent(const Port& port) {
    if (port.link_layer != LinkLayer::InfiniBand) return Error{port.name() + " is not InfiniBand"};
    // Asked first, because libibumad would complain on stderr.
    if (!may_exist("/sys/class/infiniband_mad/abi_version")) return Error{"ib_umad is not loaded"};
    Result<std::unique_ptr<Agent>> own = open_umad(port.adapter.name, port.number, default_pkey_index(port));
    if (!own || !port.smi_port) return own;
    Result<std::unique_ptr<Agent>> smi = open_umad(port.smi_port->device, port.smi_port->number, 0);
    if (!smi) return smi;
    return split_agent(std::move(*own), std::move(*smi), port.smi_port->number);
}

}  // namespace ibcheck::mad
