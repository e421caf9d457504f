#include "gather.hpp"

#include <algorithm>

#include "acceptor.hpp"

namespace ibcheck {

std::vector<Seat> gather(const Agenda& agenda, Descriptor listener, Channel own_line) {
    Acceptor acceptor(agenda, std::move(listener));
    own_line.trust();
    acceptor.proven.emplace(agenda.self, std::move(own_line));
    std::map<std::string, Seat> seated;
    const auto is_seated = [&](const std::string& node) { return seated.count(node) > 0; };
    const auto is_coming = [&](const auto& entry) { return !is_seated(entry.first); };

    // A stand-in does not wait for the leader that it replaces.
    while (!is_seated(agenda.self) || !std::all_of(agenda.nodes.begin() + 1, agenda.nodes.end(), is_seated)) {
        // A member connects before it checks its own node, and a port that is down makes that check slow.
        Deadline closing = agenda.start + agenda.window;
        if (std::any_of(acceptor.proven.begin(), acceptor.proven.end(), is_coming))
            closing = closing.at() < agenda.last_profile.at() ? agenda.last_profile : closing;
        if (acceptor.proven.count(agenda.self) > 0) closing = agenda.last_round;
        if (closing.passed()) break;
        acceptor.wait(closing);
        acceptor.take<Profile>([&](const std::string& node, Channel channel, Profile profile) {
            profile.node = node;
            seated[node] = {std::move(channel), std::move(profile)};
        });
        if (!is_seated(agenda.self) && acceptor.proven.count(agenda.self) == 0) break;
    }

    std::vector<Seat> seats;
    if (!is_seated(agenda.self)) return seats;
    seats.push_back(std::move(seated.extract(agenda.self).mapped()));
    for (const std::string& node : agenda.nodes) {
        if (is_seated(node)) seats.push_back(std::move(seated[node]));
    }
    return seats;
}

}  // namespace ibcheck
