#pragma once

#include <memory>
#include <mutex>

#include "ibcheck/pairtest/driver_link.hpp"

namespace ibcheck::agent {

// A measurement of line rates has a node's ports to itself, and gives way to every hook and every other group check.
// Any thread may use this.
class RightOfWay {
  public:
    using Hold = std::shared_ptr<void>;

    // Cuts the measurement in hand off from its driver, and does not wait for it. None begins while the hold lasts.
    Hold take() {
        const std::lock_guard lock(mutex_);
        if (borrower_) borrower_->cut();
        ++holders_;
        return {this, [this](void*) {
                    const std::lock_guard again(mutex_);
                    --holders_;
                }};
    }

    // For a measurement under this driver. Null if anything else is in hand.
    Hold borrow(const rpc::Channel& driver) {
        pairtest::DriverLink link(driver);
        const std::lock_guard lock(mutex_);
        if (holders_ > 0 || borrower_ || !link.can_be_cut()) return nullptr;
        borrower_ = std::move(link);
        return {this, [this](void*) {
                    const std::lock_guard again(mutex_);
                    borrower_.reset();
                }};
    }

  private:
    std::mutex mutex_;
    unsigned holders_ = 0;
    std::optional<pairtest::DriverLink> borrower_;
};

}  // namespace ibcheck::agent
