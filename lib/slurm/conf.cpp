#include "ibcheck/slurm/conf.hpp"

#include <algorithm>
#include <array>
#include <set>
#include <sstream>

#include "ibcheck/base/environment.hpp"
#include "ibcheck/base/file.hpp"
#include "ibcheck/base/hostlist.hpp"
#include "ibcheck/base/lists.hpp"
#include "ibcheck/base/text.hpp"

namespace ibcheck::slurm {
namespace {

constexpr size_t max_plugin_line = 4095;
constexpr int max_include_depth = 8;
constexpr const char* default_path = "/etc/slurm/slurm.conf";

// Without comments, and with continued lines joined.
std::vector<std::string> logical_lines(const std::string& text) {
    std::vector<std::string> lines(1);
    for (const std::string& line : split(text, "\n")) {
        const std::string_view content = trim(std::string_view(line).substr(0, line.find('#')));
        const bool continued = ends_with(content, "\\");
        lines.back() += content.substr(0, content.size() - (continued ? 1 : 0));
        if (!continued) lines.emplace_back();
    }
    return lines;
}

std::string beside(const std::string& file, const std::string& path) {
    return fs::path(file).parent_path() / path;
}

// Words, with "Key = value" closed up.
std::vector<std::string> words_of(const std::string& line) {
    std::vector<std::string> words;
    for (std::string& word : split(line, " \t")) {
        word.erase(std::remove(word.begin(), word.end(), '"'), word.end());
        if (words.empty() || !(ends_with(words.back(), "=") || starts_with(word, "="))) words.emplace_back();
        words.back() += word;
    }
    return words;
}

std::map<std::string, std::string> keys_of(const std::string& line) {
    std::map<std::string, std::string> keys;
    for (const std::string& word : words_of(line))
        keys[lower(word.substr(0, word.find('=')))] = word.substr(word.find('=') + 1);
    return keys;
}

// The names that a NodeName line gives under two of its keys, side by side. Empty if the lists do not match.
std::vector<std::pair<std::string, std::string>> side_by_side(const HostList& first, const std::string& second) {
    const std::vector<std::string> left = first.expand();
    const std::vector<std::string> right = HostList::parse(second).value_or({}).expand();
    std::vector<std::pair<std::string, std::string>> pairs;
    for (size_t i = 0; i < left.size() && left.size() == right.size(); ++i) pairs.emplace_back(left[i], right[i]);
    return pairs;
}

struct NodeLine {
    HostList names;
    std::string hosts, addresses, hardware;
    bool is_cloud = false;
};

// With what NodeName=DEFAULT has set for each.
std::vector<NodeLine> read_node_lines(const std::vector<std::string>& texts) {
    std::vector<NodeLine> lines;
    std::map<std::string, std::string> defaults;
    for (const std::string& text : texts) {
        std::map<std::string, std::string> keys = keys_of(text);
        keys.insert(defaults.begin(), defaults.end());
        if (same_word(keys["nodename"], "DEFAULT")) {
            defaults = keys;
            continue;
        }
        const char* address = keys.count("nodeaddr") > 0 ? "nodeaddr" : "nodehostname";
        if (keys.count(address) == 0) address = "nodename";
        lines.push_back({.names = HostList::parse(keys["nodename"]).value_or({}),
                         .hosts = keys["nodehostname"],
                         .addresses = keys[address],
                         .hardware = join({keys["cpus"], keys["corespersocket"], keys["gres"]}, "|"),
                         .is_cloud = same_word(keys["state"], "CLOUD")});
    }
    return lines;
}

}  // namespace

Result<std::optional<PluginLine>> SlurmConf::find_plugin(const std::string& file, int depth) const {
    const bool fetched = is_fetched() && depth == 0 && value("PlugStackConfig").empty();
    if ((!fetched && !may_exist(file)) || depth > max_include_depth) return {};
    const Result<std::string> text = fetched ? *fetched_plugstack_ : read_file(file, max_file_size);
    if (!text) return text.error();
    // Slurm continues no line of this file, and cuts a long one.
    std::istringstream lines(*text);
    size_t number = 0;
    for (std::string line; std::getline(lines, line);) {
        ++number;
        const std::vector<std::string> words = words_of(std::string(trim(line.substr(0, line.find('#')))));
        if (words.size() < 2) continue;
        if (line.size() > max_plugin_line) return Error{file + ": Slurm reads only 4,095 bytes of a line"};
        if (same_word(words[0], "include")) {
            for (const std::string& included : match_paths(beside(file, words[1]))) {
                if (auto found = find_plugin(included, depth + 1); !found || *found) return found;
            }
        } else {
            PluginLine plugin{.file = file, .path = words[1], .required = same_word(words[0], "required")};
            plugin.number = number;
            for (auto word = words.begin() + 2; word != words.end(); ++word) {
                const std::string key = lower(word->substr(0, word->find('=') + 1));
                if (key == "config=" || key == "program=") {
                    (key == "config=" ? plugin.config : plugin.program) = word->substr(key.size());
                } else {
                    plugin.arguments.push_back(*word);
                }
            }
            if (fs::path(plugin.path).filename() == "spank_ibcheck.so") return std::optional(plugin);
        }
    }
    return {};
}

std::string SlurmConf::locate() {
    if (std::string path = variable("SLURM_CONF"); !path.empty()) return path;
    for (const char* path : {default_path, "/run/slurm/conf/slurm.conf", "/usr/local/etc/slurm.conf"}) {
        if (may_exist(path)) return path;
    }
    return "";
}

Result<SlurmConf> SlurmConf::load() {
    if (const std::string path = locate(); !path.empty()) return load(path);
    return Error{"no slurm.conf in /etc/slurm or /run/slurm/conf, and SLURM_CONF is not set"};
}

SlurmConf SlurmConf::of_controller(const std::string& settings, const std::string& plugstack) {
    SlurmConf conf;
    conf.path_ = default_path;
    conf.fetched_plugstack_ = plugstack;
    for (const std::string_view line : split(settings, "\n")) {
        const size_t equals = line.find('=');
        const std::string_view value = equals == std::string::npos ? "" : trim(line.substr(equals + 1));
        // A key that may stand several times is numbered, as in Prolog[0].
        if (!value.empty() && value != "(null)")
            conf.values_[lower(trim(line.substr(0, line.find_first_of("[="))))].emplace_back(value);
    }
    return conf;
}

Result<SlurmConf> SlurmConf::load(const std::string& path) {
    SlurmConf conf;
    conf.path_ = path;
    if (const Status done = conf.read(path, 0); !done) return done.error();
    return conf;
}

Status SlurmConf::read(const std::string& path, int depth) {
    if (depth > max_include_depth) return Error{path + ": includes itself"};
    const Result<std::string> text = read_file(path, max_file_size);
    if (!text) return text.error();
    for (const std::string& line : logical_lines(*text)) {
        const bool of_nodes = same_word(line.substr(0, 8), "NodeName");
        if (same_word(line.substr(0, 10), "SwitchName")) switch_lines_.push_back(line);
        if (of_nodes) node_lines_.push_back(line);
        if (of_nodes || same_word(line.substr(0, 13), "PartitionName")) continue;
        const std::vector<std::string> words = words_of(line);
        if (words.size() == 2 && same_word(words[0], "include")) {
            std::string included = words[1];
            if (const size_t at = included.find("%c"); at != std::string::npos)
                included.replace(at, 2, lower(value("ClusterName")));
            if (Status done = read(beside(path_, included), depth + 1); !done) return done;
        }
        for (const std::string& word : words) {
            const size_t equals = word.find('=');
            if (equals != std::string::npos) values_[lower(word.substr(0, equals))].push_back(word.substr(equals + 1));
        }
    }
    return {};
}

std::string SlurmConf::value(std::string_view key) const {
    const auto found = values_.find(lower(key));
    return found == values_.end() ? "" : found->second.back();
}

std::vector<std::string> SlurmConf::scripts(std::string_view key) const {
    const auto found = values_.find(lower(key));
    if (found == values_.end()) return {};
    std::vector<std::string> paths;
    for (const std::string& pattern : found->second) append(paths, match_paths(beside(path_, pattern)));
    return paths;
}

bool SlurmConf::has_own_prolog() const {
    const auto is_ours = [](const std::string& path) {
        std::error_code absent;
        return ends_with(fs::canonical(path, absent).parent_path().string(), "libexec/ibcheck");
    };
    const auto found = values_.find("prolog");
    return found != values_.end() && any_in(found->second, [&](const std::string& pattern) {
               // A script that this node lacks, or that a pattern does not match here, may still be there on the
               // others.
               return !pattern.empty() && !is_ours(beside(path_, pattern));
           });
}

bool SlurmConf::runs_entry_point(std::string_view key) const {
    return any_in(scripts(key), [](const std::string& path) {
        // A link to the entry point, or a script of the site's that calls it.
        return contains(path, "ibcheck") || contains(read_file(path, 1U << 20U).value_or(""), "ibcheck");
    });
}

std::multimap<std::string, HostList> SlurmConf::leaves() const {
    // From Slurm 25.05, topology.yaml takes the place of both the key and topology.conf.
    if (!contains(lower(value("TopologyPlugin")), "tree") || may_exist(beside(path_, "topology.yaml"))) return {};
    std::multimap<std::string, HostList> all;
    for (const std::string& line : load(beside(path_, "topology.conf")).value_or({}).switch_lines_) {
        std::map<std::string, std::string> keys = keys_of(line);
        const HostList nodes = HostList::parse(keys["nodes"]).value_or({});
        if (nodes.size() > 0) all.emplace(keys["switchname"], nodes);
    }
    return all;
}

std::string SlurmConf::leaf_of(const std::string& node) const {
    // More nodes than a switch has ports for hosts, or all nodes on one, is a grouping for the scheduler's sake.
    constexpr uint64_t most_hosts = 64;
    const std::multimap<std::string, HostList> all = leaves();
    std::vector<std::string> own;
    for (const auto& [name, nodes] : all) {
        if (nodes.contains(node)) own.push_back(nodes.size() <= most_hosts ? name : "");
    }
    return own.size() == 1 && all.size() > 1 ? own.front() : "";
}

std::map<std::string, std::string> SlurmConf::leaves_by_node() const {
    const std::multimap<std::string, HostList> all = leaves();
    std::map<std::string, std::string> by_node;
    if (all.size() < 2) return by_node;
    for (const auto& [name, nodes] : all) {
        for (const std::string& node : nodes.expand()) by_node.emplace(node, name);
    }
    return by_node;
}

std::vector<std::string> SlurmConf::nodes_on(const std::string& leaf) const {
    const std::multimap<std::string, HostList> all = leaves();
    const auto found = all.find(leaf);
    return found == all.end() ? std::vector<std::string>() : found->second.expand();
}

bool SlurmConf::has_flag(std::string_view key, std::string_view flag) const {
    return any_in(split(value(key), ","), [&](const std::string& one) { return same_word(one, flag); });
}

std::string SlurmConf::key_file() const {
    if (!same_word(value("AuthType"), "auth/slurm") && !same_word(value("AuthType"), "slurm")) return "";
    // A configless node has its key in Slurm's own folder, and only slurm.conf in the cache. Slurm prefers the key set.
    for (const std::string& conf : {path_, std::string(default_path)}) {
        for (const char* name : {"slurm.jwks", "slurm.key"}) {
            if (may_exist(beside(conf, name))) return beside(conf, name);
        }
    }
    return "";
}

std::string SlurmConf::munge_socket() const {
    for (const std::string& option : split(value("AuthInfo"), ",")) {
        if (starts_with(option, "socket=")) return option.substr(7);
        if (starts_with(option, "/")) return option;  // the old form
    }
    return "";
}

std::string SlurmConf::slurmd_log(const std::string& node, const std::string& host) const {
    std::string path = value("SlurmdLogFile");
    for (const auto& [mark, name] : {std::pair("%n", node), std::pair("%h", host)}) {
        if (const size_t at = path.find(mark); at != std::string::npos) path.replace(at, 2, name);
    }
    return path;
}

std::map<std::string, std::string> SlurmConf::addresses_of(const std::vector<std::string>& nodes) const {
    const std::set<std::string> wanted(nodes.begin(), nodes.end());
    std::map<std::string, std::string> addresses;
    for (const NodeLine& line : read_node_lines(node_lines_)) {
        if (line.is_cloud) continue;
        for (auto& [node, address] : side_by_side(line.names, line.addresses)) {
            if (wanted.count(node) > 0) addresses[node] = address;
        }
    }
    return addresses;
}

std::vector<NodeStatus> SlurmConf::nodes() const {
    if (!value("MaxNodeCount").empty()) return {};
    std::vector<NodeStatus> all = listed_nodes();
    if (any_in(all, [](const NodeStatus& node) { return node.powered_down; })) return {};
    return all;
}

std::vector<NodeStatus> SlurmConf::listed_nodes() const {
    std::vector<NodeStatus> all;
    for (const NodeLine& line : read_node_lines(node_lines_)) {
        const std::vector<std::string> names = line.names.expand();
        const std::vector<std::string> addresses = HostList::parse(line.addresses).value_or({}).expand();
        const std::vector<std::string> hosts = HostList::parse(line.hosts).value_or({}).expand();
        for (size_t i = 0; i < names.size(); ++i) {
            NodeStatus& node = all.emplace_back(NodeStatus{.name = names[i]});
            node.host = i < hosts.size() ? hosts[i] : names[i];
            node.address = addresses.empty() ? "" : addresses[std::min(i, addresses.size() - 1)];
            node.hardware = line.hardware;
            node.powered_down = line.is_cloud;
        }
    }
    return all;
}

std::string SlurmConf::node_on(const std::string& host) const {
    for (const std::string& line : node_lines_) {
        if (!contains(lower(line), "nodehostname")) continue;
        std::map<std::string, std::string> keys = keys_of(line);
        const HostList hosts = HostList::parse(keys["nodehostname"]).value_or({});
        if (!hosts.contains(host)) continue;
        for (auto& [name, node] : side_by_side(hosts, keys["nodename"])) {
            if (name == host) return node;
        }
    }
    return "";
}

bool SlurmConf::srun_awaits_prologs() const {
    const auto has = [this](const char* flag) { return has_flag("PrologFlags", flag); };
    const std::array imply_alloc{"Alloc", "Contain", "X11", "RunInJob", "ForceRequeueOnFail"};
    return any_in(imply_alloc, has) && !has("NoHold");
}

std::string SlurmConf::plugstack_path() const {
    const std::string configured = value("PlugStackConfig");
    return beside(path_, configured.empty() ? "plugstack.conf" : configured);
}

Result<std::optional<PluginLine>> SlurmConf::plugin() const {
    Result<std::optional<PluginLine>> found = find_plugin(plugstack_path(), 0);
    // libslurm fetches nothing if it has a slurm.conf of its own, in a folder that only its build knows.
    if (found && !*found && is_fetched()) return Error{"no plugstack.conf with its line was fetched; set SLURM_CONF"};
    return found;
}

std::vector<std::string> partitions_of(const std::string& node, const Partitions& all) {
    std::vector<std::string> own;
    for (const auto& [name, nodes] : all) {
        if (HostList::parse(nodes).value_or({}).contains(node)) own.push_back(name);
    }
    return own;
}

}  // namespace ibcheck::slurm
