#include "ibcheck/rpc/peers.hpp"

namespace ibcheck::rpc {
namespace {

constexpr Seconds short_patience{0.2};
constexpr std::chrono::minutes impatient_for(10);
constexpr std::chrono::minutes table_lifetime(2);
constexpr size_t max_resolvers = 8, names_for_one_resolver = 16;
constexpr const char* signer = "MUNGE or the key";

std::vector<slurm::NodeStatus> in_natural_order(std::vector<slurm::NodeStatus> nodes) {
    std::sort(nodes.begin(), nodes.end(), [](const auto& a, const auto& b) { return natural_less(a.name, b.name); });
    return nodes;
}

}  // namespace

Seconds Dialer::patience(Seconds usual, WallTime now) const {
    return std::chrono::abs(now - waited_at_.load()) < impatient_for ? std::min(usual, short_patience) : usual;
}

void Dialer::note_vain_wait(WallTime now) {
    waited_at_ = now;
}

SharedNodes Dialer::table() const {
    const std::lock_guard lock(mutex_);
    return table_expires_.passed() ? nullptr : table_;
}

void Dialer::keep_table(SharedNodes table) {
    const std::lock_guard lock(mutex_);
    table_ = std::move(table);
    table_expires_ = Deadline::in(table_lifetime);
}

Result<SharedAuthenticator> open_authenticator(const node::CheckContext& context, const Network& network) {
    const auto open = [&network, site = context.site, settings = context.settings] {
        return network.open(choose_authenticator(settings, site->slurm));
    };
    return context.machine->worker(signer).call(Deadline::in(context.budget.join_window), open);
}

Status Peers::can_sign() {
    if (!authenticator_) authenticator_ = open_authenticator(context_, dialer_.network);
    return *authenticator_ ? Status{} : authenticator_->error();
}

std::vector<slurm::NodeStatus> Peers::take_if_among(std::vector<slurm::NodeStatus> nodes) {
    if (!any_in(nodes, [&](const slurm::NodeStatus& node) { return node.name == context_.node; })) return {};
    learn_addresses(nodes);
    return in_natural_order(std::move(nodes));
}

std::vector<slurm::NodeStatus> Peers::listed() {
    if (!context_.site->slurm) return {};
    std::vector<slurm::NodeStatus> nodes = context_.site->slurm->listed_nodes();
    erase_where(nodes, [](const slurm::NodeStatus& node) { return node.powered_down; });
    return take_if_among(std::move(nodes));
}

Result<SharedNodes> Peers::cluster() {
    using Nodes = std::vector<slurm::NodeStatus>;
    if (!context_.site->slurm) return context_.site->slurm.error();
    if (Nodes all = take_if_among(context_.site->slurm->nodes()); !all.empty())
        return std::make_shared<const Nodes>(std::move(all));
    SharedNodes nodes = dialer_.table();
    if (!nodes) {
        const auto table = context_.machine->open_slurm(Deadline::in(context_.budget.join_window))->nodes();
        if (!table) return table.error();
        nodes = std::make_shared<const Nodes>(in_natural_order(*table));
        dialer_.keep_table(nodes);
    }
    learn_addresses(*nodes);
    return nodes;
}

void Peers::learn_addresses(const std::vector<slurm::NodeStatus>& nodes) {
    for (const slurm::NodeStatus& node : nodes) hosts_[node.name] = node.address.empty() ? node.name : node.address;
}

// Only a node that gets its address when it boots, and is not in the name service, costs an RPC.
std::map<std::string, Peers::Addresses> Peers::resolve(const std::vector<std::string>& nodes) {
    const auto unknown = filtered(nodes, [&](const std::string& node) { return hosts_.count(node) == 0; });
    if (!unknown.empty() && context_.site->slurm) hosts_.merge(context_.site->slurm->addresses_of(unknown));
    const std::shared_ptr<slurm::Scheduler> scheduler = context_.site->slurm ? context_.open_slurm() : nullptr;
    const Deadline deadline = Deadline::in(context_.budget.join_window / 2);
    std::vector<Pending<Addresses>> lookups;
    for (const std::string& node : nodes) {
        const bool listed = hosts_.count(node) > 0;
        auto look_up = [&network = dialer_.network, node, host = listed ? hosts_[node] : node,
                        slurm = listed ? nullptr : scheduler] {
            Addresses found = network.resolve(host);
            if (!found.empty() || !slurm) return found;
            const Result<slurm::NodeStatus> status = slurm->node(node);
            return status ? network.resolve(status->address) : found;
        };
        const size_t resolver = lookups.size() / names_for_one_resolver % max_resolvers;
        Worker& worker = context_.machine->worker("resolver " + std::to_string(resolver));
        lookups.push_back(worker.start(deadline, std::move(look_up)));
    }
    std::map<std::string, Addresses> addresses;
    for (size_t i = 0; i < nodes.size(); ++i) addresses[nodes[i]] = lookups[i].get().value_or(Addresses());
    return addresses;
}

Call Peers::call_own_agent(const Request& request) const {
    Result<std::pair<Channel, Channel>> ends = channel_pair();
    if (!ends) return {context_.node, ends.error()};
    dialer_.own_agent({std::move(ends->second), context_.node, request}, context_.site);
    return {context_.node, std::move(ends->first)};
}

std::vector<Call> Peers::call(const std::vector<std::string>& nodes, Request request, Presence presence) {
    request.partition = context_.partition;
    const auto is_other = [&](const std::string& node) { return node != context_.node || !dialer_.own_agent; };
    const std::vector<std::string> others = filtered(nodes, is_other);
    const Status able = others.empty() ? Status{} : can_sign();
    const std::map<std::string, Addresses> addresses =
        able && !others.empty() ? resolve(others) : std::map<std::string, Addresses>();

    const Seconds window = context_.budget.join_window;
    const Seconds patience = presence == Presence::Expected ? dialer_.patience(window, context_.now()) : window / 3;
    auto dialing = std::make_shared<Dialing>();
    dialing->network = &dialer_.network;
    dialing->ports = context_.settings.port_range.usable();
    dialing->request = json_line(to_json(request));
    dialing->reach_by = Deadline::in(patience);
    dialing->greet_by = Deadline::in(window);
    dialing->sign = [this, window](const std::string& claim) {
        return context_.machine->worker(signer).call(Deadline::in(window),
                                                     [with = **authenticator_, claim] { return with->sign(claim); });
    };
    dialing->on_vain_wait = [this, waited_in_full = patience == window] {
        if (waited_in_full) dialer_.note_vain_wait(context_.now());
    };

    std::vector<Call> calls;
    calls.reserve(nodes.size());
    for (const std::string& node : nodes) {
        if (!is_other(node)) {
            calls.push_back(call_own_agent(request));
        } else if (!able) {
            calls.emplace_back(node, able.error());
        } else {
            calls.emplace_back(node, addresses.at(node), dialing);
        }
    }
    return calls;
}

Status Peers::ask(const std::string& node, const Request& request, Deadline deadline) {
    std::vector<Call> calls = call({node}, request);
    wait_for(all_of(calls), deadline);
    return calls.front().answer<std::monostate>();
}

}  // namespace ibcheck::rpc
