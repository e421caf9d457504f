// libFuzzer on all that a leader or member does with bytes from the network, up to planning with what it was told.
#include <cstdlib>

#include "group/protocol.hpp"
#include "ibcheck/pairtest/plan.hpp"
#include "pairtest/tasks.hpp"

namespace {

using namespace ibcheck;

// What is accepted can be sent on, and is accepted again.
template <class Message>
void try_as(const Json::Value& json) {
    const Result<Message> message = from_json<Message>(json);
    if (message && !from_json<Message>(to_json(*message))) std::abort();
}

void take(const Json::Value& json, NodeInfos& infos) {
    try_as<group::Hello>(json);
    try_as<group::Proof>(json);
    try_as<group::Order>(json);
    try_as<group::GroupReport>(json);
    try_as<pairtest::StepWork>(json);
    try_as<pairtest::StepAnswer>(json);
    if (const Result<NodeInfo> info = from_json<NodeInfo>(json)) infos.push_back(*info);
}

}  // namespace

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
    const std::string_view bytes(reinterpret_cast<const char*>(data), size);
    NodeInfos infos;
    group::FrameReader reader;
    for (size_t at = 0; at < size; at += 61) {
        reader.feed(bytes.substr(at, 61));
        auto message = reader.next(group::max_unproven_frame);
        for (; message && *message; message = reader.next(group::max_unproven_frame)) take(**message, infos);
        if (!message) break;
        if (reader.buffered() > group::max_unproven_frame + 4) std::abort();
    }
    // Without the frame as well, since a mutation rarely keeps its length right.
    if (const Result<Json::Value> json = parse_json(bytes)) {
        take(*json, infos);
        take(*json, infos);
    }
    pairtest::Rng rng(1);
    pairtest::plan_round_one(infos, pairtest::form_pools(infos), 1, rng);
    return 0;
}
