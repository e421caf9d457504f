#include "ibcheck/fabric/survey.hpp"

#include <fmt/core.h>

#include "ibcheck/fabric/read.hpp"
#include "ibcheck/node/check.hpp"
#include "ibcheck/observe/mad/survey.hpp"
#include "live/agents.hpp"
#include "live/discover.hpp"

namespace ibcheck::fabric {
namespace {

constexpr Seconds between_readings{5};

template <class T>
Result<T> of_file(const std::string& path, Result<T> result) {
    if (result) return result;
    return Error{printable((path == "-" ? "standard input" : path) + ": " + result.error().message)};
}

Result<Fabric> load(const std::string& path, Result<Fabric> (*parse)(const std::string&), const std::string& name_map) {
    const Result<std::string> text = read_saved(path);
    if (!text) return text.error();
    Result<Fabric> fabric = of_file(path, parse(*text));
    if (fabric) name_devices(*fabric, name_map);
    return fabric;
}

std::string some_of(std::vector<std::string> names) {
    constexpr size_t most = 8;
    const size_t count = names.size();
    names.resize(std::min(count, most));
    if (count > most) names.push_back(std::to_string(count - most) + " more");
    return list_of(names, "and");
}

class Surveyor {
  public:
    explicit Surveyor(const node::CheckContext& context)
        : context_(context), name_map_(mad::read_name_map(context.settings.node_name_map).value_or("")) {}

    Result<Survey> run(rpc::Dialer& dialer, const SurveyRequest& request) {
        if (request.dump == "-" && request.plan == "-") return Error{"only one file can be standard input"};
        // A mistake in the plan should not cost a scan.
        const Result<Fabric> plan = request.plan.empty() ? Fabric() : load(request.plan, parse_plan, name_map_);
        if (!plan) return plan.error();
        const Status loaded = request.dump.empty() ? load_live(dialer, request.reads_errors) : load_dump(request.dump);
        if (!loaded) return loaded.error();
        const Fabric& fabric = result_.fabric;
        const auto hosts = fabric.hosts();
        const auto is_unseen = [&](const std::string& node) { return hosts.count(node) == 0; };
        if (!result_.slurm_nodes.empty() && all_in(result_.slurm_nodes, is_unseen)) {
            note("none of Slurm's nodes is in this fabric, so its hosts go by their own names");
            result_.slurm_nodes.clear();
        }
        Findings findings = judge_uplinks(fabric);
        append(findings, judge_links(fabric, errors_));
        append(findings, judge_rails(fabric));
        const auto& conf = context_.site->slurm;
        append(findings, judge_declared(fabric, conf ? conf->leaves_by_node() : std::map<std::string, std::string>()));
        if (!request.plan.empty()) {
            const Result<Findings> differences = of_file(request.plan, compare(fabric, *plan));
            if (!differences) return differences.error();
            append(findings, *differences);
        }
        append(result_.findings, findings);
        context_.settings.grade(result_.findings);
        sort_worst_first(result_.findings);
        return std::move(result_);
    }

  private:
    void note(const std::string& text) { result_.findings.push_back(code::check_skipped(printable(text))); }

    Status load_dump(const std::string& path) {
        Result<Fabric> dumped = load(path, parse_dump, name_map_);
        if (!dumped) return dumped.error();
        Fabric& fabric = result_.fabric = std::move(*dumped);
        use_slurm_names(nodes_in_conf());
        for (const auto& [host, cables] : fabric.hosts()) {
            const auto declared = context_.site->config.resolve(host, "").switches;
            for (const Link* cable : cables) {
                Link& link = fabric.links[static_cast<size_t>(cable - fabric.links.data())];
                const auto own = declared.find(fabric.port_name(link.ends[0]));
                if (own != declared.end()) link.declared_switch = printable(own->second);
            }
        }
        return {};
    }

    // An adapter tells its host's name, which may not be its node's.
    void use_slurm_names(const std::vector<slurm::NodeStatus>& nodes) {
        std::map<std::string, std::string> by_host;
        for (const auto key : {&slurm::NodeStatus::host, &slurm::NodeStatus::name, &slurm::NodeStatus::address}) {
            for (const slurm::NodeStatus& node : nodes)
                by_host.emplace(lower((node.*key).substr(0, (node.*key).find('.'))), node.name);
        }
        for (const slurm::NodeStatus& node : nodes) result_.slurm_nodes.push_back(node.name);
        for (Device& device : result_.fabric.devices) {
            const auto node = by_host.find(lower(device.name));
            if (device.is_adapter() && !device.name.empty() && node != by_host.end()) device.name = node->second;
        }
    }

    std::vector<slurm::NodeStatus> nodes_in_conf() const {
        return context_.site->slurm ? context_.site->slurm->listed_nodes() : std::vector<slurm::NodeStatus>();
    }

    std::vector<Port> ports_to_scan() {
        std::vector<Port> ports = node::glance_at_node(context_, false).ports();
        // On a login node, the settings may count none of its ports.
        for (Port& port : ports) port.checked = port.has_rc();
        erase_where(ports, [](const Port& port) { return !mad::can_ask(port); });
        if (!ports.empty() && context_.settings.management_packets) return ports;
        note(std::string("no cable between switches was seen, because ") +
             (ports.empty() ? "this host has no InfiniBand port to scan from" : "ManagementPackets is off"));
        return {};
    }

    void ask_agents(rpc::Dialer& dialer) {
        Result<rpc::Cluster> cluster = rpc::Cluster::open(context_, dialer);
        const std::vector<slurm::NodeStatus> nodes = cluster ? *cluster->select("") : nodes_in_conf();
        use_slurm_names(nodes);
        if (!cluster) return note("no agent was asked: " + cluster.error().message);
        PortsByNode ports;
        std::map<std::string, std::vector<std::string>> unheard;  // by cause
        std::vector<std::string> unplaced;
        const auto is_unplaced = [](const agent::CabledPort& port) {
            return port.roce && port.checked && port.up && !port.neighbour;
        };
        cluster->ask(nodes, rpc::Request::of(agent::CablesRequest{}), {.limit = context_.settings.timeout},
                     [&](rpc::Call& call) {
                         auto answer = call.answer<std::vector<agent::CabledPort>>();
                         if (!answer) return unheard[answer.error().message].push_back(call.node());
                         if (any_in(*answer, is_unplaced)) unplaced.push_back(call.node());
                         ports[call.node()] = std::move(*answer);
                     });
        for (const auto& [cause, names] : unheard) note("no word from " + compress_names(names) + ": " + cause);
        if (!unplaced.empty()) note("LLDP names no switch for a RoCE port of " + compress_names(unplaced));
        add_agents_word(result_.fabric, ports);
        name_devices(result_.fabric, name_map_);
    }

    Status load_live(rpc::Dialer& dialer, bool reads_errors) {
        Discovery found = discover(ports_to_scan());
        append(result_.findings, found.notes);
        const Fabric& fabric = result_.fabric = std::move(found.fabric);
        name_devices(result_.fabric, name_map_);
        ask_agents(dialer);
        if (fabric.links.empty()) {
            std::vector<std::string> causes;
            for (const Finding& cause : result_.findings) causes.push_back(cause.observed);
            return Error{"no cable could be seen. Run this as root on a node of the fabric, or give --from: " +
                         join(causes, "; ")};
        }
        std::vector<std::string> silent;
        for (const Socket& end : found.silent) silent.push_back(fabric.text(end));
        if (!silent.empty()) note("the link is up, and nothing answers across it, at " + some_of(silent));
        for (const Subnet& subnet : found.subnets) {
            if (reads_errors) read_errors_of(subnet);
        }
        return {};
    }

    void read_errors_of(const Subnet& subnet) {
        const auto agent = mad::open_agent(subnet.port);
        if (!agent) return note("no error counter was read: " + agent.error().message);
        const size_t silent = read_rising_errors(result_.fabric, subnet, **agent, between_readings, errors_);
        if (silent > 0)
            note(fmt::format("{} of the switches did not give {} their error counters", silent, subnet.name));
    }

    const node::CheckContext& context_;
    const std::string name_map_;
    Survey result_;
    Errors errors_;
};

}  // namespace

Result<Survey> survey(const node::CheckContext& context, rpc::Dialer& dialer, const SurveyRequest& request) {
    return Surveyor(context).run(dialer, request);
}

}  // namespace ibcheck::fabric
