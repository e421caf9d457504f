#include "ibcheck/rpc/call.hpp"

#include "ibcheck/base/random.hpp"

namespace ibcheck::rpc {
namespace {

// An agent has the first port, unless another program took that before it.
constexpr Seconds later_ports_delay{0.1};
constexpr Seconds longest_pause{0.1};

}  // namespace

Call::Call(std::string node, const std::vector<std::string>& addresses, std::shared_ptr<const Dialing> dialing)
    : node_(std::move(node)), dialing_(std::move(dialing)) {
    if (addresses.empty()) channel.close("its name does not resolve");
    for (const std::string& address : addresses) {
        for (const unsigned port : dialing_->ports) {
            Target& target = targets_.emplace_back(Target{.address = address, .port = port});
            if (port == dialing_->ports.front()) continue;
            target.next_try = Deadline::in(later_ports_delay).or_earlier(dialing_->reach_by);
            target.pause = longest_pause;
        }
    }
    if (connecting()) connect();
}

Call::Call(std::string node, const Error& why) : node_(std::move(node)) {
    channel.close(why.message);
}

bool Call::is_taken() const {
    const auto is_connected = [](const Target& target) { return target.channel.connected(); };
    return channel.open() || ungreeted_ || any_in(targets_, is_connected);
}

void Call::end(const std::string& why) {
    targets_.clear();
    channel.close(why);
}

void Call::send_proof(Target& target) {
    const std::optional<Hello> hello = target.channel.receive<Hello>();
    if (!hello) return;
    if (hello->protocol == 0) return target.channel.close("another program has the port");
    if (hello->protocol != protocol) {
        obstacle_ = Error{other_protocol(hello->protocol)};
        return;
    }
    Proof proof{.node = node_, .nonce = std::to_string(random_number())};
    const Result<Signed> made = dialing_->sign(proof.claim(*hello));
    if (!made) {
        obstacle_ = made.error();
        return;
    }
    proof.credential = made->credential;
    target.channel.send(proof);
    sign_lines(target.channel, made->secret, Side::Caller);
    target.sent_proof = true;
}

void Call::try_target(Target& target) {
    if (!target.channel.open()) {
        if (!target.next_try.passed() || target.next_try.at() > dialing_->reach_by.at()) return;
        target.channel = dialing_->network->dial(target.address, target.port);
        target.sent_proof = false;
    }
    if (!target.sent_proof) send_proof(target);
    if (target.sent_proof && target.channel.receive<Reply>()) {
        channel = std::move(target.channel);
        return channel.send_line(dialing_->request);
    }
    if (target.channel.open()) return;
    if (target.sent_proof) {
        trouble_ = "it did not accept this node's credential";
    } else if (target.port == dialing_->ports.front()) {
        trouble_ = target.channel.why_closed();
    }
    target.next_try = Deadline::in(target.pause);
    target.pause = std::min(target.pause * 2, longest_pause);
}

void Call::connect() {
    for (Target& target : targets_) {
        try_target(target);
        if (obstacle_) return end(obstacle_->message);
        if (channel.open()) return targets_.clear();
    }
    if (!dialing_->reach_by.passed()) return;
    erase_where(targets_, [](const Target& target) { return !target.channel.connected(); });
    if (targets_.empty()) dialing_->on_vain_wait();
    ungreeted_ = !targets_.empty() && dialing_->greet_by.passed();
    if (targets_.empty() || ungreeted_) end(trouble_);
}

void Call::advance() {
    if (connecting()) connect();
    while (awaits_answer() && channel.open()) {
        std::optional<Reply> reply = channel.receive<Reply>();
        if (!reply) return;
        if (reply->refusal) {
            refused_ = true;
            channel.close(printable(shorten(*reply->refusal, 300)));
        } else if (!reply->line) {
            answer_ = std::move(reply->value);
        } else if (on_line) {
            on_line(*reply->line);
        }
    }
}

Deadline Call::add_waits(std::vector<pollfd>& entries) const {
    if (channel.open()) entries.push_back(channel.poll_entry());
    if (!connecting()) return Deadline::in(std::chrono::hours(1));
    const bool reach_is_over = dialing_->reach_by.passed();
    const bool all_connected =
        all_in(targets_, [&](const Target& one) { return reach_is_over && one.channel.connected(); });
    Deadline wake = all_connected ? dialing_->greet_by : dialing_->reach_by;
    for (const Target& target : targets_) {
        if (target.channel.open()) entries.push_back(target.channel.poll_entry());
        if (!target.channel.open()) wake = wake.or_earlier(target.next_try);
    }
    return wake;
}

void advance_some(const Calls& calls, Deadline deadline) {
    std::vector<pollfd> entries;
    std::vector<std::pair<size_t, Deadline>> waits;  // where each call's entries end, and when it is due
    for (const Call* call : calls) {
        const Deadline wake = call->add_waits(entries);
        waits.emplace_back(entries.size(), wake);
        deadline = deadline.or_earlier(wake);
    }
    poll(entries.data(), entries.size(), deadline.poll_timeout());
    const auto now = Deadline::Clock::now();
    size_t entry = 0;
    for (size_t i = 0; i < calls.size(); ++i) {
        bool due = waits[i].second.at() <= now;
        for (; entry < waits[i].first; ++entry) due = due || entries[entry].revents != 0;
        if (due) calls[i]->advance();
    }
}

void wait_for(Calls calls, Deadline deadline, bool (Call::*unfinished)() const) {
    for (bool last = false; !last;) {
        erase_where(calls, [unfinished](const Call* call) { return !(call->*unfinished)(); });
        if (calls.empty()) return;
        last = deadline.passed();
        advance_some(calls, deadline);
    }
}

}  // namespace ibcheck::rpc
