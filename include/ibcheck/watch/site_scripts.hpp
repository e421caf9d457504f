#pragma once

#include <atomic>

#include "ibcheck/node/context.hpp"

namespace ibcheck::watch {

// The time that a link may take to become ACTIVE again.
inline constexpr Seconds link_training{15};

// A site's Prolog= or Epilog= may reset an adapter, and Slurm runs it after the plugin's hook. Any thread may use this.
class SiteScripts {
  public:
    void note_hook(WallTime now) { last_hook_ = now; }
    // Whether one runs on this node, or did so lately that a link may still be coming up. It reads /proc, so ask it
    // seldom.
    bool may_be_at_work(const node::CheckContext& context);

  private:
    std::atomic<WallTime> last_hook_{WallTime()}, last_seen_{WallTime()};
};

}  // namespace ibcheck::watch
