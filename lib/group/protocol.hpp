// What a leader and its members say to each other: JSON objects, each behind a four-byte length.
//
//     leader: Hello    member: Proof    leader: Proof    member, after its own checks: NodeInfo
//     for each step of the tests:    leader: an Order to work    member: its answer
//     before Slurm is asked, to members with findings:    leader: an Order to store    member: an empty answer
//     leader: an Order to release
//
// A group's leader and the job's first node open the same way, and then the leader sends one GroupReport.
//
// Fields may be added freely. A new message needs a new capability, and goes only to a node that has listed it, so
// releases that differ still test together. Any other change needs a new `protocol`, and then they do not meet.
#pragma once

#include <optional>
#include <string>

#include "ibcheck/group/members.hpp"

namespace ibcheck::group {

inline constexpr int protocol = 4;
inline const std::string can_store = "store";
inline const std::vector<std::string> capabilities{can_store};

// Before and after the other side has proven to be root.
inline constexpr size_t max_unproven_frame = 4096;
inline constexpr size_t max_frame = 1U << 20U;

struct Hello {
    int protocol = 0;
    std::string session, nonce;
    std::vector<std::string> capabilities;
};

template <class Visit>
void fields(Visit& visit, Hello& hello) {
    visit("protocol", hello.protocol);
    visit("meeting", hello.session);
    visit("nonce", hello.nonce);
    visit("capabilities", hello.capabilities);
}

struct Proof {
    std::string node, credential, nonce;
    std::vector<std::string> capabilities;  // a member's
};

template <class Visit>
void fields(Visit& visit, Proof& proof) {
    visit("node", proof.node);
    visit("credential", proof.credential);
    visit.sparse("nonce", proof.nonce);
    visit.sparse("capabilities", proof.capabilities);
}

struct Order {
    enum class Kind { Work, Store, Release } kind = Kind::Work;
    Seconds limit{0};  // for the work
    Json::Value work;
    MemberResult result;
};

constexpr auto names(Order::Kind) {
    return std::array{"work", "store", "release"};
}

template <class Visit>
void fields(Visit& visit, Order& order) {
    visit("kind", order.kind);
    visit.sparse("limit", order.limit);
    visit("work", order.work);
    visit.sparse("result", order.result);
}

struct GroupReport {
    bool stopped = false;  // the group has stopped the job
};

template <class Visit>
void fields(Visit& visit, GroupReport& report) {
    visit("stopped", report.stopped);
}

std::string frame(const Json::Value& message);

// Cuts a stream into messages.
class FrameReader {
  public:
    void feed(std::string_view bytes) { buffer_ += bytes; }
    size_t buffered() const { return buffer_.size(); }

    // Nothing until a whole message is in. A length beyond `limit` fails at once, before its bytes arrive.
    Result<std::optional<Json::Value>> next(size_t limit);

  private:
    std::string buffer_;
};

}  // namespace ibcheck::group
