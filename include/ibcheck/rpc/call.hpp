#pragma once

#include <atomic>
#include <functional>

#include "ibcheck/rpc/network.hpp"
#include "ibcheck/rpc/protocol.hpp"

namespace ibcheck::rpc {

// What the calls that begin together have in common.
struct Dialing {
    const Network* network = nullptr;
    std::vector<unsigned> ports;
    std::function<Result<Signed>(const std::string& claim)> sign;
    std::string request;  // as a line
    // A refused call is tried again until `reach_by`. One that the other kernel has accepted has until `greet_by`.
    Deadline reach_by, greet_by;
    // Told of each node that could not be reached by then.
    std::function<void()> on_vain_wait;
};

// One request to one node's agent. Nothing here blocks but `wait_for` and signing.
class Call {
  public:
    // Tries all the addresses and ports side by side, so that a silent one delays no other.
    Call(std::string node, const std::vector<std::string>& addresses, std::shared_ptr<const Dialing> dialing);
    // On a connection that needs no proof, and that has the request already.
    Call(std::string node, Channel trusted) : channel(std::move(trusted)), node_(std::move(node)) {}
    // One that has failed.
    Call(std::string node, const Error& why);

    const std::string& node() const { return node_; }
    bool connecting() const { return !targets_.empty(); }
    bool failed() const { return !connecting() && !channel.open(); }
    // The other node's kernel has accepted the call, and the agent has not refused it.
    bool is_taken() const;
    bool refused() const { return refused_; }
    bool awaits_answer() const { return !answer_ && !failed(); }

    // The value that the agent gave, or why there is none. A malformed one ends the call.
    template <class Value>
    Result<Value> answer() {
        if (!answer_) return Error{failed() ? channel.why_closed() : "it did not answer in time"};
        Result<Value> value = from_json<Value>(*answer_);
        if (value) return value;
        channel.close("a malformed answer");
        return Error{channel.why_closed()};
    }
    // Sends a further message, and from now on awaits the answer to that.
    template <class Message>
    void go_on(const Message& message) {
        answer_.reset();
        channel.send(message);
    }
    void end(const std::string& why);

    // Takes in whatever has come.
    void advance();
    // Adds what it waits for, and gives the time at which it must be advanced in any case.
    Deadline add_waits(std::vector<pollfd>& entries) const;

    Channel channel;
    std::function<void(const std::string&)> on_line;

  private:
    struct Target {
        std::string address;
        unsigned port = 0;
        Deadline next_try;
        Seconds pause{0.002};
        Channel channel;
        bool sent_proof = false;
    };

    void connect();
    void try_target(Target& target);
    void send_proof(Target& target);

    std::string node_;
    std::shared_ptr<const Dialing> dialing_;
    std::vector<Target> targets_;
    std::string trouble_ = "no answer";
    std::optional<Error> obstacle_;  // trying again would not help
    std::optional<Json::Value> answer_;
    bool refused_ = false;    // by the agent itself
    bool ungreeted_ = false;  // the kernel accepted it, and the agent said nothing in time
};

using Calls = std::vector<Call*>;

// Waits once, until something happens to one of them, and advances those.
void advance_some(const Calls& calls, Deadline deadline);
// Advances them all until none is `unfinished`, or the deadline has passed.
void wait_for(Calls calls, Deadline deadline, bool (Call::*unfinished)() const = &Call::awaits_answer);

template <class List>
Calls all_of(List& calls) {
    Calls pointers;
    for (Call& call : calls) pointers.push_back(&call);
    return pointers;
}

}  // namespace ibcheck::rpc
