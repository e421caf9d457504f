// The few things that ibcheck reads from Slurm's own files. Asking libslurm would cost an RPC, or a full parse that
// takes 0.4 s on a large cluster and exits on an error.
#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "ibcheck/base/hostlist.hpp"
#include "ibcheck/base/result.hpp"
#include "ibcheck/base/time.hpp"
#include "ibcheck/slurm/scheduler.hpp"

namespace ibcheck::slurm {

struct PluginLine {
    std::string file, path;
    bool required = false;
    std::string config, program;         // its config= and program= arguments
    std::vector<std::string> arguments;  // the others
    size_t number = 0;                   // of the line in its file
};

class SlurmConf {
  public:
    static constexpr size_t max_file_size = 64U << 20U;

    // $SLURM_CONF, else /etc/slurm, else a configless node's cache.
    static Result<SlurmConf> load();
    static Result<SlurmConf> load(const std::string& path);
    // From what `scontrol show config` prints, and the plugstack.conf that slurmctld gives a configless client.
    static SlurmConf of_controller(const std::string& settings, const std::string& plugstack);
    // The file that `load` reads. Empty if there is none.
    static std::string locate();

    const std::string& path() const { return path_; }
    bool is_fetched() const { return fetched_plugstack_.has_value(); }
    // The last value given, or empty.
    std::string value(std::string_view key) const;
    // The files that Prolog= or Epilog= names. The key may stand several times, and its value may be a pattern.
    std::vector<std::string> scripts(std::string_view key) const;
    // Whether Prolog= names anything but ibcheck's own entry point.
    bool has_own_prolog() const;
    // Whether Prolog= or Epilog= leads to ibcheck.
    bool runs_entry_point(std::string_view key) const;
    // Whether a comma-separated value has this word.
    bool has_flag(std::string_view key, std::string_view flag) const;
    std::string munge_socket() const;  // empty for MUNGE's default
    // The file that holds auth/slurm's keys. Empty under another AuthType, or if it is not found.
    std::string key_file() const;

    // Empty if slurmd logs to syslog.
    std::string slurmd_log(const std::string& node, const std::string& host) const;

    // By node, its NodeAddr, else its NodeHostname, else its name: what Slurm itself would dial. A node that gets its
    // address when it boots is left out.
    std::map<std::string, std::string> addresses_of(const std::vector<std::string>& nodes) const;
    // The names, address and hardware of every node. Empty if only slurmctld knows them all, as dynamic or cloud nodes.
    std::vector<NodeStatus> nodes() const;
    // Those that have a NodeName line, even if Slurm has more. A cloud node is marked `powered_down`, and may get
    // another address when it boots.
    std::vector<NodeStatus> listed_nodes() const;
    // The node whose NodeHostname this is. Empty if there is none.
    std::string node_on(const std::string& host) const;

    // Whether srun polls slurmctld until every node's prolog has ended.
    bool srun_awaits_prologs() const;

    // The leaf switch on which topology.conf puts the node. Empty where that file cannot describe real cabling.
    std::string leaf_of(const std::string& node) const;
    std::vector<std::string> nodes_on(const std::string& leaf) const;
    // By node, its switch in that file. Empty if it has all nodes on one.
    std::map<std::string, std::string> leaves_by_node() const;

    std::string plugstack_path() const;
    // The line that loads spank_ibcheck.so, if there is one. Fails if a file is there and cannot be read.
    Result<std::optional<PluginLine>> plugin() const;

  private:
    // The nodes of each leaf of topology.conf, where Slurm uses that file.
    std::multimap<std::string, HostList> leaves() const;
    Status read(const std::string& path, int depth);
    Result<std::optional<PluginLine>> find_plugin(const std::string& file, int depth) const;

    std::string path_;
    std::optional<std::string> fetched_plugstack_;
    std::map<std::string, std::vector<std::string>> values_;
    std::vector<std::string> node_lines_;  // parsed only when an address is needed
    std::vector<std::string> switch_lines_;
};

// The partitions that this node is in.
std::vector<std::string> partitions_of(const std::string& node, const Partitions& all);

// Whether this host has Slurm's commands and no slurm.conf.
bool is_configless_client();
// Slurm's files on this host. A configless client has libslurm fetch them, once, as Slurm's own commands do.
Result<SlurmConf> cluster_conf();

}  // namespace ibcheck::slurm
