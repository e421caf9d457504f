#include "group_params.hpp"

#include "ibcheck/base/bounded.hpp"

namespace ibcheck::prolog {

Result<group::GroupParams> group_params(const node::CheckContext& context, const std::string& name, uint32_t number,
                                        const slurm::SlurmConf& conf, slurm::Scheduler& scheduler) {
    const config::Budget& budget = context.budget;
    const auto munge = call_on("MUNGE", context.deadline.within(budget.join_window),
                               [socket = conf.munge_socket()] { return group::open_munge(socket); });
    if (!munge) return munge.error();
    const auto address_of = [&scheduler, &conf](const std::string& node) {
        if (std::string address = conf.address_of(node); !address.empty()) return address;
        const Result<slurm::NodeStatus> status = scheduler.node(node);
        return status ? status->address : "";
    };
    return group::GroupParams{.name = name,
                              .number = number,
                              .self = context.node,
                              .ports = context.settings.port_range,
                              .start = context.start,
                              .window = budget.join_window,
                              .step_limit = budget.round_step,
                              .last_node_info = context.start + budget.last_node_info,
                              .last_round = context.start + budget.last_round,
                              .end = context.start + budget.verdict,
                              .authenticator = *munge,
                              .address_of = address_of};
}

}  // namespace ibcheck::prolog
