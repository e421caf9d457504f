#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "ibcheck/base/hostlist.hpp"
#include "ibcheck/base/result.hpp"
#include "ibcheck/config/settings.hpp"

namespace ibcheck::config {

inline constexpr const char* default_config_path = "/etc/ibcheck/ibcheck.conf";

// Every key, spelt as in the manual.
std::vector<std::string> config_keys();

// With an empty path, it is the default file, which need not exist.
Result<std::string> read_config_file(const std::string& path);

// The lines of a configuration that have no mistake in them. Errors name the file, the line and the nearest valid word.
class Config {
  public:
    struct Assignment {
        std::string key, value;
        size_t line = 0;
    };
    using Statement = std::vector<Assignment>;

    static Result<Config> parse(std::string_view text, const std::string& file);
    // This and the next leave out the lines that have a mistake, and give the first of those.
    Status add_text(std::string_view text, const std::string& file);

    // Takes the Key=Value words of plugstack.conf. They beat the file's global lines, and lose to its lines for
    // particular nodes and partitions. From NodeName= or PartitionName= on, they beat everything before them.
    Status add_arguments(const std::vector<std::string>& words);

    // Some of the site's settings could not be found, for this reason. Every node is then only observed.
    void mark_incomplete(const std::string& why) { incomplete_ = why + "; ibcheck only observes"; }
    const std::optional<std::string>& incomplete() const { return incomplete_; }

    Settings resolve(std::string_view node, std::string_view partition = "") const;
    // Whether a NodeName line sets this key, so that a job's nodes may differ in it.
    bool varies_by_node(std::string_view key) const;
    // The nodes that are named on the lines that give the key this value.
    std::vector<std::string> nodes_with(std::string_view key, std::string_view value) const;
    bool mentions(std::string_view key) const;

    // The same for two configurations that differ only in comments and spacing.
    std::string digest() const;

  private:
    struct Line {
        std::optional<HostList> nodes, partitions;
        Statement statement;
    };

    static Result<Line> check(Statement statement, const std::string& file);

    std::vector<Line> lines_;
    std::vector<Statement> arguments_;  // the global ones
    std::vector<Line> sections_;        // the others
    std::optional<std::string> incomplete_;
};

}  // namespace ibcheck::config
