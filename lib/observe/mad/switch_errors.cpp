#include "ibcheck/observe/mad/switch_errors.hpp"

#include "ibcheck/model/counters.hpp"
#include "ibcheck/observe/mad/field.hpp"
#include "samples.hpp"

namespace ibcheck::mad {

std::optional<bool> has_wide_errors(Agent& agent, unsigned lid) {
    const Reply reply = agent.get(Query{.route = Query::Route::Performance, .attribute = CLASS_PORT_INFO, .lid = lid});
    if (reply.kind != Reply::Kind::Answered) return std::nullopt;
    return advertises_wide_errors(reply);
}

std::optional<ErrorCount> read_errors(Agent& agent, unsigned lid, int port, bool wide) {
    const uint16_t attribute = wide ? IB_GSI_PORT_COUNTERS_EXT : IB_GSI_PORT_COUNTERS;
    const Reply reply =
        agent.get(Query{.route = Query::Route::Performance, .attribute = attribute, .port = port, .lid = lid});
    if (reply.kind != Reply::Kind::Answered) return std::nullopt;
    const Counts counts = read_counts(reply, wide);
    ErrorCount errors{.wide = wide, .falls = counts.at(std::string(flap_counter))};
    for (const CounterRule& rule : counter_rules) {
        const bool shows_bad_cable = rule.code == &code::link_errors && rule.limits.fault;
        if (!shows_bad_cable) continue;
        const uint64_t count = counts.at(std::string(rule.name));
        errors.sum += count;
        errors.saturated = errors.saturated || (!wide && count >= rule.ceiling());
    }
    return errors;
}

}  // namespace ibcheck::mad
