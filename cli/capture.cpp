#include "ibcheck/base/json.hpp"
#include "setup.hpp"

namespace ibcheck {

Exit capture_command(const Options& options) {
    const Result<Site> site = load_own_site(options);
    if (!site) return site.error();
    if (const Status saved = capture(options.folder, site->settings); !saved) return saved.error();
    JsonWriter write;
    write("format", format_version);
    write("node", site->node);
    write("folder", options.folder);
    options.json ? print(write.object)
                 : print(printable("Saved. To judge it: ibcheck check --root " + options.folder) + "\n");
    return 0;
}

}  // namespace ibcheck
