#include "acceptor.hpp"

#include <utility>
#include "ibcheck/base/log.hpp"
#include "ibcheck/base/random.hpp"

namespace ibcheck::group {
namespace {

// Beyond this, the one that has waited longest is dropped. A true member proves itself at once, or calls again.
constexpr size_t max_pending = 512;
constexpr int max_refusals_logged = 3;

}  // namespace

void Acceptor::wait(Deadline deadline) {
    std::vector<pollfd> entries{{listener_.get(), POLLIN, 0}};
    for (const Pending& pending : pending_) entries.push_back(pending.channel.poll_entry());
    for (const auto& entry : proven) entries.push_back(entry.second.poll_entry());
    entries = Channel::wait_for(std::move(entries), deadline);
    auto entry = entries.begin();
    for (Pending& pending : pending_) {
        if ((++entry)->revents != 0) read_proof(pending);
    }
    pending_.remove_if([](const Pending& pending) { return !pending.channel.open(); });
    if (entries.front().revents != 0) accept();
}

void Acceptor::accept() {
    for (int i = 0; i < 64; ++i) {
        Pending pending{accept_from(listener_), std::to_string(random_number())};
        if (!pending.channel.open()) return;
        pending.channel.send(
            Hello{.protocol = protocol, .session = params_.name, .nonce = pending.nonce, .capabilities = capabilities});
        pending_.push_back(std::move(pending));
        if (pending_.size() > max_pending) pending_.pop_front();
    }
}

Status Acceptor::authenticate(Pending& pending, const Proof& proof) const {
    if (proof.node == params_.self || !contains(params_.nodes, proof.node)) return Error{"not a member of this group"};
    const Authenticator& authenticator = *params_.authenticator;
    Status genuine =
        authenticator.verify(proof.credential, params_.claim("member", proof.node, params_.self, pending.nonce));
    if (!genuine) return genuine;
    const Result<std::string> own = authenticator.sign(params_.claim("leader", params_.self, proof.node, proof.nonce));
    if (!own) return own.error();
    pending.channel.send(Proof{.node = params_.self, .credential = *own});
    return {};
}

void Acceptor::read_proof(Pending& pending) {
    const std::optional<Proof> proof = pending.channel.receive<Proof>();
    if (!proof) return;
    const Status accepted = authenticate(pending, *proof);
    if (accepted) {
        pending.channel.trust(proof->capabilities);
        proven.emplace(proof->node, std::exchange(pending.channel, Channel()));
        return;
    }
    if (++refusals_ <= max_refusals_logged)
        log_line("refused a connection in the name of " + shorten(proof->node, 64) + ": " + accepted.error().message);
    pending.channel.close("refused");
}

}  // namespace ibcheck::group
