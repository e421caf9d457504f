#include "ibcheck/rpc/authenticator.hpp"

namespace ibcheck::rpc {

AuthenticatorChoice choose_authenticator(const config::Settings& settings, const Result<slurm::SlurmConf>& conf) {
    if (!settings.key_file.empty() || !conf) return AuthenticatorChoice{.key_file = settings.key_file};
    return AuthenticatorChoice{
        .key_file = conf->key_file(), .readers = KeyReaders::AsSlurm, .munge_socket = conf->munge_socket()};
}

}  // namespace ibcheck::rpc
