// libFuzzer on all that a leader or member does with bytes from the network, up to planning with what it was told.
#include <cstdlib>

#include "ibcheck/pairtest/plan.hpp"
#include "group/protocol.hpp"

namespace {

using namespace ibcheck;

// What is accepted can be sent on, and is accepted again.
template <class Message>
void try_as(const Json::Value& json) {
    const Result<Message> message = from_json<Message>(json);
    if (message && !from_json<Message>(to_json(*message))) std::abort();
}

void take(const Json::Value& json, Profiles& profiles) {
    try_as<Greeting>(json);
    try_as<Proof>(json);
    try_as<Order>(json);
    try_as<Response>(json);
    if (const Result<Profile> profile = from_json<Profile>(json)) profiles.push_back(*profile);
}

}  // namespace

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
    const std::string_view bytes(reinterpret_cast<const char*>(data), size);
    Profiles profiles;
    FrameReader reader;
    for (size_t at = 0; at < size; at += 61) {
        reader.feed(bytes.substr(at, 61));
        auto message = reader.next(max_strangers_frame);
        for (; message && *message; message = reader.next(max_strangers_frame)) take(**message, profiles);
        if (!message) break;
        if (reader.buffered() > max_strangers_frame + 4) std::abort();
    }
    // Without the frame as well, since a mutation rarely keeps its length right.
    if (const Result<Json::Value> json = parse_json(bytes)) {
        take(*json, profiles);
        take(*json, profiles);
    }
    Dice dice(1);
    plan_round_one(profiles, form_pools(profiles), 1, dice);
    return 0;
}
