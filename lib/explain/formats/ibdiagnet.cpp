#include <algorithm>

#include "causes.hpp"
#include "explain/scan/format.hpp"
#include "explain/scan/hosts.hpp"
#include "ibcheck/base/lists.hpp"
#include "ibcheck/base/text.hpp"

namespace ibcheck::explain {
namespace {

// One end of a cable: n1/U1/P1, n1/mlx5_1/P1, n1/mlx5_1/B94D0F1/1/1 or S<guid>/N<guid>/P20.
struct End {
    std::string_view name, device;
    std::optional<unsigned> port;
    bool is_host = false;
};

// ibdiagnet does not say which end is a switch, so its name or a high port number must.
bool is_switch_name(std::string_view name) {
    constexpr std::array<std::string_view, 9> words{"leaf", "spine",   "switch",   "ibsw", "-sw",
                                                    "mf0;", "quantum", "mellanox", "core"};
    const std::string small = lower(name);
    const bool is_guid = name.size() == 17 && name[0] == 'S' && parse_unsigned(name.substr(1), 16);
    return is_guid || starts_with(small, "sw") ||
           any_in(words, [&](std::string_view word) { return contains(small, word); });
}

End end_of(std::string_view text) {
    text = trim(text);
    End end{.name = text.substr(0, std::min(text.find('/'), text.find(' ')))};
    const std::string_view rest = text.substr(std::min(end.name.size() + 1, text.size()));
    if (starts_with(rest, "mlx")) end.device = rest.substr(0, rest.find('/'));
    std::string_view port = text.substr(text.rfind('/') + 1);
    if (starts_with(port, "P")) port.remove_prefix(1);
    if (const auto number = parse_unsigned(port); number && *number < 256) end.port = static_cast<unsigned>(*number);
    end.is_host = !end.device.empty() || (end.port.value_or(1) <= 2 && !is_switch_name(end.name));
    end.name = short_name(end.name);
    return end;
}

void place(const End& end, Event& event) {
    event.host = end.name;
    event.device = end.device;
    event.port = end.port;
}

size_t read_link(const Fields& fields, std::string_view, Event& event) {
    End near = end_of(fields[Field::near]), far = end_of(fields[Field::far]);
    // Of two that may be hosts, only one with an adapter's name surely is.
    if (near.device.empty() != far.device.empty()) (near.device.empty() ? near : far).is_host = false;
    if (far.is_host && !near.is_host) std::swap(near, far);
    place(near, event);
    event.peer = far.name;
    if (event.cause == &cause::slow_link && near.is_host && !far.is_host) event.cause = &cause::slow_host_link;
    return 0;
}

// The counters of a port's own link, and the values from which ibcheck calls them a fault.
bool accuses_link(std::string_view counter, uint64_t value) {
    constexpr std::array<std::pair<std::string_view, uint64_t>, 5> limits{{{"symbol_error", 120},
                                                                           {"link_error_recovery", 10},
                                                                           {"link_down", 2},
                                                                           {"local_link_integrity_errors", 1},
                                                                           {"port_rcv_errors", 1000}}};
    return any_in(limits,
                  [&](const auto& limit) { return starts_with(counter, limit.first) && value >= limit.second; });
}

size_t read_counters(const Pattern& row, const Fields& fields, std::string_view text, Event& event) {
    const End end = end_of(fields[Field::near]);
    place(end, event);
    for (size_t done = 0;;) {
        Fields cells;
        const std::optional<size_t> length = row.match(text.substr(done), cells);
        if (!length) return done;
        done += *length;
        const std::string_view name = cells[Field::detail], value = cells[Field::vendor];
        event.detail.append(event.detail.empty() ? "" : ", ").append(name).append(" ").append(value);
        const uint64_t number = parse_unsigned(value, starts_with(value, "0x") ? 16 : 10).value_or(0);
        if (end.is_host && accuses_link(name, number)) event.cause = &cause::host_link_errors;
    }
}

size_t read_table(const Fields& fields, std::string_view text, Event& event) {
    static const Pattern row(" {detail}` `: {vendor}` (~)`", Direction::forward);
    return read_counters(row, fields, text, event);
}

size_t read_increase(const Fields& fields, std::string_view text, Event& event) {
    static const Pattern row("{detail}\" increased during the run (difference value={vendor}", Direction::forward);
    return read_counters(row, fields, text, event);
}

}  // namespace

Formats ibdiagnet_formats() {
    using namespace cause;
    constexpr Vocabulary none = Vocabulary::none;
    const Clause ends = needs(before("Link: {~near}<-->{~far} - "));
    return {
        {"ibdiagnet", "Unexpected actual link ", {ends, after("{~detail} (")}, &slow_link, none, 0, read_link},
        {"ibdiagnet", "Link logical state is ", {ends, needs(after("INI"))}, &no_manager, none, 0, read_link},
        {"ibdiagnet", "Not found master subnet manager", {}, &no_manager},
        {"ibdiagnet",
         "Performance Monitor counter : Value",
         {needs(before("dev=# {~near} "))},
         &counter,
         none,
         0,
         read_table},
        {"ibdiagnet",
         " - \"",
         {needs(after("*\" increased during the run")), needs(before(" {*near}"))},
         &counter,
         none,
         0,
         read_increase},
    };
}

}  // namespace ibcheck::explain
