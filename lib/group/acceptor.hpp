#pragma once

#include <list>

#include "channel.hpp"
#include "ibcheck/group/session.hpp"

namespace ibcheck::group {

// Accepts and authenticates the group's nodes. Any other caller costs one descriptor, and delays nobody.
class Acceptor {
  public:
    Acceptor(const GroupParams& params, Descriptor listener) : params_(params), listener_(std::move(listener)) {}

    // Waits until something happens on any connection, or until the deadline.
    void wait(Deadline deadline);

    // Hands over each proven connection on which a message has come, and drops those that have closed.
    template <class Message, class Taker>
    void take(Taker taker) {
        for (auto entry = proven.begin(); entry != proven.end();) {
            std::optional<Message> message = entry->second.receive<Message>();
            if (message) taker(entry->first, std::move(entry->second), std::move(*message));
            entry = message || !entry->second.open() ? proven.erase(entry) : std::next(entry);
        }
    }

    // By node, the connections on which root has proven itself. A node tries all of a leader's addresses at once, so
    // it can have several for a moment.
    std::multimap<std::string, Channel> proven;

  private:
    struct Pending {
        Channel channel;
        std::string nonce;
    };

    void accept();
    Status authenticate(Pending& pending, const Proof& proof) const;
    void read_proof(Pending& pending);

    const GroupParams& params_;
    Descriptor listener_;
    std::list<Pending> pending_;
    int refusals_ = 0;
};

}  // namespace ibcheck::group
