#pragma once

#include "ibcheck/node/check.hpp"
#include "ibcheck/rpc/peers.hpp"

namespace ibcheck::repair {

// For a node that was drained for `cause` and has just passed its own tests: tests it against witnesses, and adds the
// result to the record. Gives what was proved, or why the node stays out. `by_hand` says that a person asked.
Result<std::string> prove_repair(const node::CheckContext& context, const node::CheckResult& checked,
                                 const Finding& cause, rpc::Dialer& dialer, bool by_hand, Record& record);

}  // namespace ibcheck::repair
