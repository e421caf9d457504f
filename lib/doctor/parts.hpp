#pragma once

#include "ibcheck/doctor/doctor.hpp"

namespace ibcheck::doctor {

constexpr auto advice_of(Severity severity) {
    return [severity](const std::string& topic, const std::string& observed, const std::string& change = "") {
        return Advice{.topic = topic, .severity = severity, .observed = observed, .change = change};
    };
}
inline constexpr auto info = advice_of(Severity::Info), warning = advice_of(Severity::Warn),
                      fault = advice_of(Severity::Fault);

// slurm.conf and plugstack.conf.
Advices advise_on_slurm(const slurm::SlurmConf& slurm, const config::Settings& settings);

// `release` is Slurm's, such as 22.05, or empty.
Advice advise_on_plugin(const slurm::SlurmConf& slurm, const std::string& release);

// The agent, MUNGE or the key, the controller, StateDir, PortRange and the adapters.
Advices advise_on_node(const node::CheckContext& context);

}  // namespace ibcheck::doctor
