#pragma once

#include <memory>
#include <string>

#include "ibcheck/base/result.hpp"

namespace ibcheck::group {

// Proves that a claim was made by root on a node of this cluster. Used from two threads at once.
class Authenticator {
  public:
    virtual ~Authenticator() = default;

    virtual Result<std::string> sign(const std::string& claim) const = 0;
    // Fails unless root signed exactly this claim, and this is the credential's first use here.
    virtual Status verify(const std::string& credential, const std::string& claim) const = 0;
};

// Fails if munged does not answer. An empty path is MUNGE's default socket.
Result<std::shared_ptr<const Authenticator>> open_munge(const std::string& socket);

}  // namespace ibcheck::group
