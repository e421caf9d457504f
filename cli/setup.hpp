// What the subcommands have in common.
#pragma once

#include <json/value.h>

#include "commands.hpp"
#include "ibcheck/node/check.hpp"
#include "ibcheck/rpc/protocol.hpp"

namespace ibcheck::cli {

// The settings as the agent would have them, plugstack.conf's arguments included, unless --config names a file.
node::SharedSite site_of(const Options& options);

// This node: --node, else Slurm's name for it, else its short host name.
node::CheckContext context_of(const Options& options, const node::SharedSite& site);
// The same, but it fails for a mistake in the settings, unless the command bears one.
Result<node::CheckContext> load_context(const Options& options);
// For commands that act or store. It also fails if --node names another host.
Result<node::CheckContext> load_own_context(const Options& options);

struct Checked {
    node::CheckContext context;
    node::CheckResult result;
};

// Judges this node, or the capture that --root names, and changes nothing.
Result<Checked> check_read_only(const Options& options);

Result<Record> ask_own_agent(const Options& options, const node::CheckContext& context, rpc::Request request);

Status write_page(const std::string& path, const std::string& page);

int exit_status(Verdict verdict);
void print(const std::string& text);
void print(const Json::Value& json);
// For a person: the findings, then what was done.
void print(const Record& record, bool json);

}  // namespace ibcheck::cli
