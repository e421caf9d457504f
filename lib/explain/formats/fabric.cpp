// What ibdiagnet, ibqueryerrors and OpenSM say of the fabric.
#include <algorithm>

#include "explain/scan/format.hpp"
#include "explain/scan/hosts.hpp"
#include "fabric_causes.hpp"
#include "ibcheck/base/lists.hpp"
#include "ibcheck/base/text.hpp"

namespace ibcheck::explain {
namespace {

// One end of a cable: n1/U1/P1, n1/mlx5_1/P1, n1/mlx5_1/B94D0F1/1/1 or S<guid>/N<guid>/P20.
struct End {
    std::string_view name, device;
    std::string_view port_name;  // on an NDR switch, with its cage: P1/5/1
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
    const size_t last_port = text.rfind("/P");
    if (last_port != std::string_view::npos && text.find('/', last_port + 1) != std::string_view::npos &&
        end.device.empty()) {
        end.port_name = text.substr(last_port + 1);
        end.name = short_name(end.name);
        return end;
    }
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
    event.port_name = end.port_name;
    event.at_switch = !end.is_host;
}

size_t read_link(const Fields& fields, std::string_view, Event& event) {
    End near = end_of(fields[Field::near]), far = end_of(fields[Field::far]);
    // Of two that may be hosts, only one with an adapter's name surely is.
    if (near.device.empty() && !far.device.empty()) near.is_host = false;
    if (far.device.empty() && !near.device.empty()) far.is_host = false;
    if (far.is_host && !near.is_host) std::swap(near, far);
    place(near, event);
    event.peer = far.name;
    event.peer_port = far.port ? std::to_string(*far.port) : std::string(far.port_name);
    if (event.cause == &cause::slow_link && near.is_host && !far.is_host) event.cause = &cause::slow_host_link;
    return 0;
}

// The counters of a port's own link as ibdiagnet and ibqueryerrors name them, and the values from which ibcheck calls
// them a fault.
struct Limit {
    std::string_view name, other_name;
    uint64_t value;
    const Cause* cause;
};
constexpr std::array<Limit, 5> limits{{
    {"symbol_error", "SymbolErrorCounter", 120, &cause::host_link_errors},
    {"link_error_recovery", "LinkErrorRecoveryCounter", 10, &cause::host_link_errors},
    {"local_link_integrity_errors", "LocalLinkIntegrityErrors", 1, &cause::host_link_errors},
    {"port_rcv_errors", "PortRcvErrors", 1000, &cause::host_link_errors},
    {"link_down", "LinkDownedCounter", 2, &cause::host_link_downs},
}};

void weigh_counter(std::string_view name, std::string_view value, Event& event) {
    event.detail.append(event.detail.empty() ? "" : ", ").append(name).append(" ").append(value);
    const uint64_t number = parse_unsigned(value, starts_with(value, "0x") ? 16 : 10).value_or(0);
    for (const Limit& limit : limits) {
        if ((!starts_with(name, limit.name) && name != limit.other_name) || number < limit.value) continue;
        if (event.cause != &cause::host_link_errors)
            event.cause = event.at_switch ? &cause::switch_link_errors : limit.cause;
    }
}

size_t read_counters(const Pattern& row, std::string_view text, Event& event) {
    for (size_t done = 0;;) {
        Fields cells;
        const std::optional<size_t> length = row.match(text.substr(done), cells);
        if (!length) return done;
        done += *length;
        // Waiting is never a fault.
        if (!starts_with(cells[Field::near], "PortXmitWait"))
            weigh_counter(cells[Field::near], cells[Field::far], event);
    }
}

size_t read_table(const Fields& fields, std::string_view text, Event& event) {
    static const Pattern row(R"( {near=[a-z]+_\w+} ?: {far=\d\w*}( \([^()]*\))?)", Direction::forward);
    place(end_of(fields[Field::near]), event);
    return read_counters(row, text, event);
}

size_t read_increase(const Fields& fields, std::string_view, Event& event) {
    place(end_of(fields[Field::near]), event);
    event.detail.clear();
    weigh_counter(fields[Field::detail], fields[Field::far], event);
    return 0;
}

size_t read_totals(const Fields&, std::string_view text, Event& event) {
    static const Pattern row(R"( \[{near} == {far}[^\]]*\])", Direction::forward);
    const size_t start = text.find(':') + 1;
    const size_t length = start + read_counters(row, text.substr(start), event);
    if (event.detail.empty()) event.cause = &cause::congestion;
    return length;
}

size_t read_end(const Fields& fields, std::string_view, Event& event) {
    place(end_of(fields[Field::near]), event);
    return 0;
}

// An adapter that nobody has named describes itself by its model.
size_t read_description(const Fields& fields, std::string_view, Event& event) {
    const std::vector<std::string> words = split(fields[Field::near], " ");
    event.at_switch = !fields[Field::far].empty();
    const bool has_host =
        !event.at_switch &&
        (words.size() == 1 || (words.size() == 2 && (starts_with(words[1], "HCA") || contains(words[1], "_"))));
    event.host = has_host ? short_name(words[0]) : fields[Field::near];
    if (has_host && words.size() == 2) event.device = words[1];
    return 0;
}

size_t read_trap(const Fields& fields, std::string_view, Event& event) {
    event.host.assign(lid_label).append(fields[Field::near]);
    event.at_switch = true;
    return 0;
}

}  // namespace

Formats fabric_formats() {
    using namespace cause;
    constexpr Vocabulary none = Vocabulary::none;
    const Clause ends = needs(before("Link: {near=.*?}<-->{far=.*?} - "));
    return {
        {"ibdiagnet",
         "Unexpected actual link ",
         {ends, after(R"({detail=(speed|width) [\w.]*\w})")},
         &slow_link,
         none,
         0,
         read_link},
        {"ibdiagnet", "Link logical state is ", {ends, needs(after("INI"))}, &no_manager, none, 0, read_link},
        {"ibdiagnet", "Not found master subnet manager", {}, &no_manager},
        {"ibdiagnet",
         "Performance Monitor counter : Value",
         {needs(before(R"(dev=\d+ {near=.*} )"))},
         &counter,
         none,
         0,
         read_table},
        {"ibdiagnet",
         "increased during the run ",
         {needs(after(R"(\(difference value={far})")), needs(before(R"( {near=\S+} - "{detail}" )"))},
         &counter,
         none,
         0,
         read_increase},
        {"ibdiagnet", "Cable High Temperature Alarm", {before(R"( {near=\S+} - )")}, &hot_cable, none, 0, read_end},

        // A switch has its GUID before its name. Port ALL is the sum of the others.
        {"ibqueryerrors",
         "Errors for ",
         {needs(after(R"re(({far=0x\w+} )?"{near=[^"]*}")re"))},
         nullptr,
         none,
         heading,
         read_description},
        {"ibqueryerrors", "GUID 0x", {needs(after(R"(\w+ port {port}: \[)"))}, &counter, none, headed, read_totals},
        {"ibqueryerrors", "GUID 0x", {needs(after(R"(\w+ port ALL: \[)"))}, &port_sum, none, headed},

        // Trap 128 only says that a link changed, as at every reboot.
        {"opensm",
         "Received Generic Notice ",
         {needs(after(R"(type:\d+ num:(129|130|131) \({detail=[^()]*}\) .{0,40}?from LID:{near=\d+}( Port {port})?)"))},
         &link_trap,
         none,
         0,
         read_trap},
        {"opensm",
         "Removed port with GUID:",
         {needs(
             after(R"(\w+ LID range \[\d+, \d+\] of node:(MT\d+ |Mellanox |{host}( {device=(mlx|hfi|HCA)[\w-]+})?))"))},
         &left_fabric},
        {"opensm", "(IB_TIMEOUT)", {needs(before(R"({detail=ERR \w{4}}:.*)"))}, &silent_path},
    };
}

}  // namespace ibcheck::explain
