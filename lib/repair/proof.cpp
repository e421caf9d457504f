#include "proof.hpp"

#include "ibcheck/repair/witnesses.hpp"

namespace ibcheck::repair {

Result<std::string> prove_repair(const node::CheckContext& context, const node::CheckResult& checked,
                                 const Finding& cause, rpc::Dialer& dialer, bool by_hand, Record& record) {
    const Seconds timeout = context.settings.timeout;
    const Suspect suspect{.port = cause.port,
                          .load = judge::needs_load(cause) ? judge::load_time(context.settings) : Seconds(0),
                          .allows_load = by_hand};
    judge::WitnessTest test = test_against_witnesses(context, dialer, suspect);
    if (!test.witnesses.empty()) {
        const node::CheckResult after = node::check_node(context.anew(timeout / 2), {.kind = CheckKind::Counters});
        append(test.against, judge::judge_load(checked.ports(), after.ports(), context.settings));
        record.level = Level::Pairs;
    }
    record.exchanges = test.exchanges;
    append(record.findings, test.against);
    append(record.findings, test.slow);
    record.line_rates = test.line_rates;
    Result<std::string> proof = judge::judge_repair(cause, checked.ports(), test, by_hand);
    const std::string cable = judge::cable_change(cause, checked.ports());
    if (cable.empty()) return proof;
    return proof ? Result<std::string>(cable + "; " + *proof) : Error{proof.error().message + "; " + cable};
}

}  // namespace ibcheck::repair
