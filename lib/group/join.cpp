#include "join.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "ibcheck/base/bounded.hpp"
#include "ibcheck/base/random.hpp"

namespace ibcheck {
namespace {

using namespace std::chrono_literals;

// One address and port at which a leader may be. All are tried side by side, so a silent one delays no other.
struct Door {
    std::string node;
    SocketAddress address;
    unsigned port;
    Deadline next_try;
    Seconds pause;
    Channel channel;
    std::string nonce;  // ours, once we have answered its greeting
};

class Caller {
  public:
    explicit Caller(const Agenda& agenda) : agenda_(agenda) {}

    void add(const std::string& node, Deadline limit) {
        const auto look_up = [&](const std::string& host) {
            return call_bounded(limit.within(agenda_.window / 2), [host] { return resolve(host); })
                .value_or(std::vector<SocketAddress>());
        };
        std::vector<SocketAddress> addresses = look_up(node);
        if (addresses.empty()) addresses = look_up(agenda_.address_of(node));
        troubles_[node] = addresses.empty() ? "its name does not resolve" : "no answer";
        for (const SocketAddress& address : addresses) {
            Seconds delay = 0s;
            for (const unsigned port : agenda_.doors()) {
                doors_.push_back({node, address, port, Deadline::in(delay), delay > 0s ? 100ms : 2ms, Channel(), ""});
                delay = 100ms;
            }
        }
    }

    // False if the time ran out. A slow name service may have used it all up, so one try is always made.
    bool call_until(Deadline limit) {
        limit = Deadline::in(std::max(limit.left(), agenda_.window / 10));
        while (true) {
            std::vector<pollfd> entries;
            Deadline wake = limit;
            for (Door& door : doors_) {
                knock(door);
                if (joining.channel.open() || joining.hopeless) return true;
                if (door.channel.open()) entries.push_back(door.channel.poll_entry());
                if (!door.channel.open()) wake = wake.within(door.next_try.left());
            }
            if (limit.passed()) return false;
            Channel::wait_for(entries, wake);
        }
    }

    std::string trouble() const {
        std::vector<std::string> parts;
        for (const auto& [node, why] : troubles_) parts.push_back(fmt::format("{} ({})", node, why));
        return "cannot join " + list_of(parts, "or");
    }

    Joining joining;

  private:
    void knock(Door& door) {
        if (!door.channel.open()) {
            if (!door.next_try.passed()) return;
            door.channel = dial(door.address, door.port);
            door.nonce.clear();
        }
        if (door.nonce.empty()) answer_greeting(door);
        if (!door.nonce.empty()) check_leader(door);
        if (door.channel.open() || joining.channel.open()) return;
        if (door.port == agenda_.doors().front() || !door.nonce.empty())
            troubles_[door.node] = door.channel.why_closed();
        door.next_try = Deadline::in(door.pause);
        door.pause = std::min<Seconds>(door.pause * 2, 100ms);
    }

    void answer_greeting(Door& door) {
        const std::optional<Greeting> greeting = door.channel.receive<Greeting>();
        if (!greeting) return;
        if (greeting->meeting != agenda_.name) return door.channel.close("it is busy with another job");
        if (greeting->protocol != protocol) {
            joining.hopeless = true;
            door.nonce = "unused";
            return door.channel.close(
                fmt::format("it speaks protocol {}, and this node {}", greeting->protocol, protocol));
        }
        door.nonce = std::to_string(random_number());
        const Result<std::string> credential =
            agenda_.notary->seal(agenda_.claim("member", agenda_.self, door.node, greeting->nonce));
        if (!credential) return door.channel.close(credential.error().message);
        door.channel.send(Proof{agenda_.self, *credential, door.nonce});
    }

    void check_leader(Door& door) {
        const std::optional<Proof> proof = door.channel.receive<Proof>();
        if (!proof) return;
        const Status genuine =
            agenda_.notary->verify(proof->credential, agenda_.claim("leader", door.node, agenda_.self, door.nonce));
        if (!genuine) return door.channel.close(genuine.error().message);
        joining.channel = std::move(door.channel);
        joining.channel.trust();
        joining.leader = door.node;
    }

    const Agenda& agenda_;
    std::vector<Door> doors_;
    std::map<std::string, std::string> troubles_;
};

}  // namespace

Joining call_node(const Agenda& agenda, const std::string& node, Deadline limit) {
    Caller caller(agenda);
    caller.add(node, limit);
    caller.call_until(limit);
    caller.joining.trouble = caller.trouble();
    return std::move(caller.joining);
}

Joining join_group(const Agenda& agenda) {
    // A node that was slow to get this far still has a fair try.
    const Deadline first = agenda.last_round.within(std::max((agenda.start + agenda.window).left(), agenda.window / 2));
    Caller caller(agenda);
    caller.add(agenda.nodes[0], first);
    if (!caller.call_until(first) && agenda.self != agenda.nodes[1]) {
        const Deadline second = agenda.last_round.within(agenda.window);
        caller.add(agenda.nodes[1], second);
        caller.call_until(second);
    }
    caller.joining.trouble = caller.trouble();
    return std::move(caller.joining);
}

}  // namespace ibcheck
