#include "ibcheck/group/session.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <future>
#include <thread>

#include "acceptor.hpp"
#include "leader.hpp"
#include "ibcheck/base/log.hpp"
#include "join.hpp"
#include "ibcheck/pairtest/worker.hpp"

namespace ibcheck {
namespace {

constexpr size_t max_doors = 4;

void lead(const Agenda& agenda, const Chair& chair, Descriptor listener, Descriptor own_line) {
    try {
        Conference conference(agenda, gather(agenda, std::move(listener), Channel(std::move(own_line))));
        if (!conference.profiles().empty()) conference.release(chair(conference));
    } catch (const std::exception& error) {
        log_error(std::string("leading the group failed: ") + error.what());
    }
}

}  // namespace

std::vector<unsigned> Agenda::doors() const {
    const std::vector<unsigned> usable = ports.usable();
    const size_t count = std::min(max_doors, usable.size());
    std::vector<unsigned> all;
    // Spread out, so that the next job does not find its first choice taken by this one's second.
    for (size_t i = 0; i < count; ++i) all.push_back(usable[(number + i * (usable.size() / count)) % usable.size()]);
    return all;
}

std::string Agenda::claim(const std::string& role, const std::string& from, const std::string& to,
                          const std::string& nonce) const {
    return fmt::format("ibcheck {} {}: {} {} to {} nonce {}", protocol, name, role, from, to, nonce);
}

// The line to this node's leader, which may be a thread of this process.
struct Meeting::Line {
    std::thread leader;
    std::future<Joining> joining;
    std::function<void()> on_leading;

    Joining start_leading(const Agenda& agenda, const Chair& chair) {
        Joining own;
        own.leader = agenda.self;
        Result<Descriptor> listener = listen_for(agenda);
        auto ends = listener ? socket_pair() : listener.error();
        if (!ends) {
            own.trouble = ends.error().message;
            return own;
        }
        own.channel = Channel(std::move(ends->first));
        own.channel.trust();
        on_leading();
        leader = std::thread(lead, agenda, chair, std::move(*listener), std::move(ends->second));
        return own;
    }

    Joining join_or_stand_in(Agenda agenda, const Chair& chair) {
        Joining found = join_group(agenda);
        if (found.channel.open() || found.hopeless || agenda.self != agenda.nodes[1]) return found;
        agenda.start = Deadline::in(Seconds(0));
        return start_leading(agenda, chair);
    }
};

Meeting::Meeting(Agenda agenda, const Chair& chair, const std::function<void()>& on_leading)
    : agenda_(std::move(agenda)), line_(std::make_unique<Line>()) {
    line_->on_leading = on_leading;
    if (agenda_.self == agenda_.nodes.front()) {
        std::promise<Joining> own;
        own.set_value(line_->start_leading(agenda_, chair));
        line_->joining = own.get_future();
    } else {
        line_->joining = std::async(std::launch::async, &Line::join_or_stand_in, line_.get(), agenda_, chair);
    }
}

Meeting::~Meeting() {
    // Closing the line ends a leader that is still waiting for this node.
    if (line_->joining.valid()) line_->joining.wait();
    line_->joining = {};
    if (line_->leader.joinable()) line_->leader.join();
}

Result<Ruling> Meeting::attend(const Profile& profile, const Inspection& inspection, const DraftTaker& take_draft) {
    Joining joining = line_->joining.get();
    const bool leads = joining.leader == agenda_.self;
    if (!joining.channel.open()) {
        failure_ = (leads ? code::check_error : code::peer_absent)(joining.trouble);
        return Error{failure_.observed};
    }
    joining.channel.send(profile);
    if (std::optional<Ruling> ruling = serve(joining.channel, profile, inspection, agenda_.end, take_draft))
        return *ruling;
    failure_ = joining.channel.open()
                   ? code::check_timeout(fmt::format("no verdict came from {} in time", joining.leader))
                   : code::peer_absent(fmt::format("the leader {} left before its verdict: {}", joining.leader,
                                                   joining.channel.why_closed()));
    return Error{failure_.observed};
}

}  // namespace ibcheck
