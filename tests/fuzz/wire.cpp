// libFuzzer on all that a caller can make an agent read, and an agent its caller: the framing, every message, a job's
// variables and host lists, and planning with what a member has offered.
#include <sys/socket.h>

#include <cstdlib>

#include "../../prolog/drive.hpp"
#include "ibcheck/act/neighbours.hpp"
#include "ibcheck/agent/cables.hpp"
#include "ibcheck/agent/requests.hpp"
#include "ibcheck/epilog/epilog.hpp"
#include "ibcheck/judge/peers.hpp"
#include "ibcheck/model/self_report.hpp"
#include "ibcheck/model/signs.hpp"
#include "ibcheck/pairtest/plan.hpp"
#include "ibcheck/pairtest/roster.hpp"
#include "ibcheck/prolog/prolog.hpp"
#include "ibcheck/repair/health.hpp"
#include "ibcheck/repair/resume.hpp"
#include "ibcheck/repair/uplinks.hpp"
#include "ibcheck/watch/messages.hpp"
#include "pairtest/own_ports.hpp"

namespace {

using namespace ibcheck;

// What is accepted can be sent on, and is accepted again.
template <class... Messages>
void try_as(const Json::Value& json) {
    const auto attempt = [](const auto& message) {
        if (message && !from_json<std::decay_t<decltype(*message)>>(to_json(*message))) std::abort();
    };
    (attempt(from_json<Messages>(json)), ...);
}

void take_job(const slurm::Job& job) {
    const auto is_huge = [](const std::string& list) { return HostList::parse(list).value_or({}).size() > 1000; };
    if (is_huge(job.nodes) || any_in(job.components, [&](const auto& part) { return is_huge(part.nodes); })) return;
    pairtest::Roster::of(job.on("n1"), {}, {}).group_of("n1");
}

void take(const Json::Value& json, NodeInfos& infos) {
    try_as<rpc::Hello, rpc::Proof, rpc::Request, rpc::Reply, agent::HookRequest, agent::RecordsRequest, SelfReport,
           Record, repair::HealthRequest, repair::ResumeRequest, prolog::JobCall, prolog::GroupReport, epilog::Retest,
           std::vector<agent::CabledPort>, act::SignsRequest, act::Tell, Signs, pairtest::Invitation, pairtest::Offer,
           pairtest::Order, pairtest::StepWork, pairtest::StepAnswer, watch::Complaint, watch::TestGroup,
           watch::CheckJob, watch::JobVerdict, repair::LeafRequest, repair::LeafAnswer>(json);
    if (const auto hook = from_json<agent::HookRequest>(json)) take_job(slurm::Job::of(hook->environment).value_or({}));
    for (const slurm::Job& job : from_json<pairtest::Invitation>(json).value_or({}).jobs) take_job(job);
    if (const Result<NodeInfo> info = from_json<NodeInfo>(json)) infos.insert(infos.end(), 2, *info);
    if (const auto work = from_json<pairtest::StepWork>(json)) {
        node::Machine machine;
        pairtest::OwnPorts(machine, {}, {}, {}, false).do_step(*work, {});
    }
}

// As a caller's bytes arrive, before and after it has proven itself.
void read_lines(std::string_view bytes, bool is_signed, NodeInfos& infos) {
    std::array<int, 2> ends{};
    if (socketpair(AF_UNIX, SOCK_STREAM, 0, ends.data()) != 0) std::abort();
    const Descriptor far(ends[0]);
    rpc::Channel channel((Descriptor(ends[1])));
    if (is_signed) rpc::sign_lines(channel, "secret", rpc::Side::Callee);
    for (size_t at = 0; at < bytes.size() && channel.open(); at += 61) {
        if (!write_all(far.get(), bytes.substr(at, 61))) std::abort();
        while (const std::optional<std::string> line = channel.receive_line()) {
            if (is_signed || line->size() > rpc::max_unproven_line) std::abort();
            if (const Result<Json::Value> json = parse_json(*line)) take(*json, infos);
        }
    }
}

}  // namespace

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
    const std::string_view bytes(reinterpret_cast<const char*>(data), size);
    NodeInfos infos;
    read_lines(bytes, false, infos);
    read_lines(bytes, true, infos);
    pairtest::Rng rng(1);
    pairtest::plan_round_one(infos, pairtest::form_pools(infos), 1, rng);
    judge::judge_peers(infos);
    return 0;
}
