// What a leader and its members say to each other: JSON objects, each behind a four-byte length.
//
//     leader: Hello    member: Proof    leader: Proof    member, after its own checks: NodeInfo
//     then for each round, and each of prepare, connect and run:    leader: Order    member: Response
//     before Slurm is asked, to members with findings:    leader: an Order to store    member: Response
//     leader: an Order to release
//
// A group's leader and the job's first node open the same way, and then the leader sends one GroupReport.
//
// Fields may be added freely. Any other change needs a new `protocol`, and members of different ones do not meet.
#pragma once

#include <optional>
#include <string>

#include "ibcheck/base/json.hpp"
#include "ibcheck/model/node_info.hpp"

namespace ibcheck {

inline constexpr int protocol = 2;

// Before and after the other side has proven to be root.
inline constexpr size_t max_strangers_frame = 4096;
inline constexpr size_t max_frame = 1U << 20U;

struct Hello {
    int protocol = 0;
    std::string session, nonce;
};

template <class Visit>
void fields(Visit& visit, Hello& hello) {
    visit("protocol", hello.protocol);
    visit("meeting", hello.session);
    visit("nonce", hello.nonce);
}

struct Proof {
    std::string node, credential, nonce;
};

template <class Visit>
void fields(Visit& visit, Proof& proof) {
    visit("node", proof.node);
    visit("credential", proof.credential);
    visit.sparse("nonce", proof.nonce);
}

enum class Step { Prepare, Connect, Run, Store, Release };
constexpr auto names(Step) {
    return std::array{"prepare", "connect", "run", "store", "release"};
}

// One end of one pair. Every order of a round lists a member's tasks in the same order.
struct Task {
    // To prepare.
    unsigned port = 0, pkey = 0;
    TestKind kind = TestKind::Check;
    // To connect.
    std::optional<Address> address;
    std::optional<QpInfo> qp_info;
    // To run: both ends are ready.
    bool go = false;
};

template <class Visit>
void fields(Visit& visit, Task& task) {
    visit.sparse("port", task.port);
    visit.sparse("pkey", task.pkey);
    visit("load", task.kind);
    visit.sparse("address", task.address);
    visit.sparse("offer", task.qp_info);
    visit.sparse("go", task.go);
}

// A member's part of the verdict.
struct MemberResult {
    Findings findings;
    Actions actions;
    unsigned exchanges = 0;
    bool watch_memlock = false;
    Carryover carryover;
};

template <class Visit>
void fields(Visit& visit, MemberResult& result) {
    visit.sparse("findings", result.findings);
    visit.sparse("actions", result.actions);
    visit.sparse("exchanges", result.exchanges);
    visit.sparse("watch_memlock", result.watch_memlock);
    visit.sparse("carryover", result.carryover);
}

struct Order {
    Step step = Step::Release;
    Seconds limit{0};
    std::vector<Task> tasks;
    MemberResult result;
};

template <class Visit>
void fields(Visit& visit, Order& order) {
    visit("step", order.step);
    visit("limit", order.limit);
    visit.sparse("tasks", order.tasks);
    visit.sparse("ruling", order.result);
}

struct Response {
    Step step = Step::Release;
    std::vector<ExchangeResult> results;  // one for each task
    std::vector<QpInfo> qp_infos;         // likewise, after preparing
    std::vector<unsigned> retransmitted;
};

template <class Visit>
void fields(Visit& visit, Response& answer) {
    visit("step", answer.step);
    visit("trials", answer.results);
    visit.sparse("offers", answer.qp_infos);
    visit.sparse("retransmitted", answer.retransmitted);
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

}  // namespace ibcheck
