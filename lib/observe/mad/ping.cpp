#include "ibcheck/observe/mad/ping.hpp"

#include "ibcheck/observe/mad/field.hpp"

namespace ibcheck::mad {
namespace {

using Route = Query::Route;

// The same for both sides, so a switch that is only slow clears nobody and convicts nobody.
constexpr int ping_timeout_ms = 50;

Reply ping(Agent& agent, unsigned lid) {
    return agent.get(
        Query{.route = Route::Performance, .attribute = CLASS_PORT_INFO, .lid = lid, .timeout_ms = ping_timeout_ms});
}

}  // namespace

bool is_cut_off(Agent& agent, const Port& port, unsigned leaf_lid) {
    // Pings alone can fall silent through a new P_Key or a missing route, which directed packets do not need.
    const Query directed{.route = Route::OneHop, .attribute = IB_ATTR_NODE_INFO, .timeout_ms = ping_timeout_ms};
    for (int i = 0; i < silent_pings; ++i) {
        if ((i % 2 == 0 ? ping(agent, leaf_lid) : agent.get(directed)).kind != Reply::Kind::Unanswered) return false;
    }
    return agent.get(Query{.route = Route::Own, .attribute = IB_ATTR_PORT_INFO, .port = port.number}).kind ==
           Reply::Kind::Answered;
}

bool leaf_answers(Agent& agent, unsigned lid, const std::string& guid) {
    for (int i = 0; i < answered_pings; ++i) {
        if (ping(agent, lid).kind != Reply::Kind::Answered) return false;
    }
    const Reply node = agent.get(
        Query{.route = Route::Lid, .attribute = IB_ATTR_NODE_INFO, .lid = lid, .timeout_ms = ping_timeout_ms});
    return node.kind == Reply::Kind::Answered && guid_text(wide_field(node, IB_NODE_GUID_F)) == guid;
}

bool is_misrouted(Agent& agent, const Neighbour& leaf, unsigned lid) {
    for (int i = 0; i < answered_pings; ++i) {
        const Reply table = agent.get(Query{.route = Route::OneHop,
                                            .attribute = IB_ATTR_LINEARFORWTBL,
                                            .port = static_cast<int>(lid / 64),
                                            .timeout_ms = ping_timeout_ms});
        if (table.kind == Reply::Kind::Answered) return table.data.at(lid % 64) != leaf.port;
    }
    return false;
}

}  // namespace ibcheck::mad
