#include "explorer.hpp"

#include "ibcheck/observe/mad/field.hpp"
#include "ibcheck/observe/mad/link.hpp"

namespace ibcheck::mad {
namespace {

using Route = Query::Route;

constexpr int timeout_ms = 100;
constexpr unsigned lids_in_a_block = 64;
constexpr int silences = 4;
constexpr int usual_tries = 3;
constexpr int packets_for_a_port = 8;
constexpr unsigned port_state_down = 1, port_state_active = 4;

std::vector<uint8_t> path_across(const Hop& from, int port) {
    std::vector<uint8_t> path = from.path;
    path.push_back(static_cast<uint8_t>(port));
    return path;
}

Query ping_of(unsigned lid) {
    return Query{.route = Route::Performance, .attribute = CLASS_PORT_INFO, .lid = lid};
}

// The first answer of a few tries.
template <class Ask>
auto insist(Ask ask) {
    auto answer = ask();
    for (int tries = 1; !answer && tries < usual_tries; ++tries) answer = ask();
    return answer;
}

}  // namespace

Reply Explorer::get(const Query& query) {
    if (packets_left() <= 0) return {};
    Query brief = query;
    brief.timeout_ms = timeout_ms;
    const Reply reply = agent_.get(brief);
    --left_;
    if (reply.kind != Reply::Kind::Answered) --may_lose_;
    return reply;
}

std::optional<Reply> Explorer::ask(const Query& query, int tries) {
    for (; tries > 0; --tries) {
        const Reply reply = get(query);
        if (reply.kind == Reply::Kind::Answered) return reply;
    }
    return std::nullopt;
}

std::optional<Reply> Explorer::ask(const Hop& hop, uint16_t attribute, int modifier) {
    return ask(Query{.route = Route::Directed, .attribute = attribute, .port = modifier, .path = hop.path},
               usual_tries);
}

std::optional<Hop> Explorer::visit(const std::vector<uint8_t>& path, int tries) {
    const std::optional<Reply> node =
        ask(Query{.route = Route::Directed, .attribute = IB_ATTR_NODE_INFO, .path = path}, tries);
    if (!node) return std::nullopt;
    return Hop{.path = path,
               .guid = guid_text(wide_field(*node, IB_NODE_GUID_F)),
               .is_switch = field(*node, IB_NODE_TYPE_F) == IB_NODE_SWITCH,
               .ports = static_cast<int>(field(*node, IB_NODE_NPORTS_F)),
               .entered_by = static_cast<int>(field(*node, IB_NODE_LOCAL_PORT_F))};
}

std::optional<Hop> Explorer::own_leaf() {
    std::optional<Hop> leaf = visit({}, usual_tries);
    if (!leaf || !leaf->is_switch) return std::nullopt;
    left_ += packets_for_a_port * leaf->ports;
    return leaf;
}

std::optional<LeafPort> Explorer::read_port(const Hop& hop, int number, Depth depth) {
    const std::optional<Reply> info = depth == Depth::None ? std::nullopt : ask(hop, IB_ATTR_PORT_INFO, number);
    if (!info) return std::nullopt;
    const unsigned state = field(*info, IB_PORT_STATE_F);
    LeafPort port{.number = number, .up = state > port_state_down, .active = state == port_state_active};
    if (!port.up) return port;
    if (const std::optional<Reply>& base = base_port(hop)) port.rate = running_rate(LinkEnd::from(*info, *base));
    if (depth == Depth::FarEnd) port.beyond = across(hop, number);
    return port;
}

std::vector<LeafPort> Explorer::read_ports(const Hop& leaf, const std::function<Depth(int)>& depth_of) {
    std::vector<LeafPort> ports;
    for (int number = leaf.ports; number > 0; --number) {
        if (number == leaf.entered_by) continue;
        if (const std::optional<LeafPort> port = read_port(leaf, number, depth_of(number))) ports.push_back(*port);
    }
    return ports;
}

std::optional<Hop> Explorer::across(const Hop& from, int port) {
    if (const auto known = neighbours_.find({from.guid, port}); known != neighbours_.end()) return known->second;
    std::optional<Hop> hop = visit(path_across(from, port), 1);
    if (hop) neighbours_[{from.guid, port}] = *hop;
    return hop;
}

bool Explorer::is_silent(const Hop& from, int port) {
    for (int i = 0; i < silences; ++i) {
        if (across(from, port) || (i % 2 == 1 && !visit(from.path, 1))) return false;
    }
    return true;
}

int Explorer::exercise(const Hop& from, int port, int packets) {
    const int before = may_lose_;
    while (packets-- > 0) visit(path_across(from, port), 1);
    return before - may_lose_;
}

const std::optional<Reply>& Explorer::base_port(const Hop& hop) {
    const auto [entry, is_new] = base_ports_.try_emplace(hop.guid);
    if (is_new) entry->second = ask(hop, IB_ATTR_PORT_INFO, 0);
    return entry->second;
}

unsigned Explorer::lid_of(const Hop& hop) {
    const std::optional<Reply>& base = base_port(hop);
    return base ? field(*base, IB_PORT_LID_F) : 0;
}

int Explorer::port_towards(const Hop& hop, unsigned lid) {
    const std::pair key(hop.guid, lid / lids_in_a_block);
    if (lid == 0) return 0;
    if (tables_.count(key) == 0) {
        const std::optional<Reply> table = ask(hop, IB_ATTR_LINEARFORWTBL, static_cast<int>(key.second));
        if (!table) return 0;
        tables_[key] = *table;
    }
    const int port = tables_[key].data.at(lid % lids_in_a_block);
    return port <= hop.ports ? port : 0;
}

std::optional<ErrorCount> Explorer::errors_at(const Hop& hop, int port) {
    const unsigned lid = lid_of(hop);
    if (lid == 0) return std::nullopt;
    if (wide_.count(hop.guid) == 0) wide_[hop.guid] = insist([&] { return has_wide_errors(*this, lid); });
    const std::optional<bool> wide = wide_[hop.guid];
    if (!wide) return std::nullopt;
    return insist([&] { return read_errors(*this, lid, port, *wide); });
}

bool Explorer::carries_pings(const Hop& hop, int port) {
    int tries = 6;
    for (const auto& [key, table] : tables_) {
        for (unsigned i = 0; key.first == hop.guid && i < lids_in_a_block && tries > 0; ++i) {
            if (table.data.at(i) != port) continue;
            --tries;
            if (ask(ping_of(key.second * lids_in_a_block + i), 1)) return true;
        }
    }
    return false;
}

bool Explorer::ignores_pings(unsigned lid) {
    const auto [entry, is_new] = ignores_pings_.try_emplace(lid);
    if (is_new) entry->second = packets_left() >= usual_tries && !ask(ping_of(lid), usual_tries);
    return entry->second;
}

SwitchPort Explorer::name(const Hop& hop, int port) {
    std::string& name = names_[hop.guid];
    if (name.empty()) {
        const Query query{.route = Route::Directed, .attribute = IB_ATTR_NODE_DESC, .path = hop.path};
        Reply reply = agent_.get(query);
        // The way to the switch may be the lossy cable itself.
        for (; reply.kind == Reply::Kind::Unanswered && name_retries_ > 0; --name_retries_) reply = agent_.get(query);
        name = switch_name(reply.kind == Reply::Kind::Answered ? description_of(reply) : "", hop.guid);
    }
    return {name, hop.guid, port};
}

void Explorer::recall(const std::string& guid, const std::string& name, const std::optional<ErrorCount>& errors) {
    names_[guid] = name;
    if (errors) wide_[guid] = errors->wide;
}

}  // namespace ibcheck::mad
