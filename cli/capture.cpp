#include "ibcheck/base/json.hpp"
#include "setup.hpp"

namespace ibcheck::cli {

Exit capture_command(const Options& options) {
    const Result<node::CheckContext> context = load_own_context(options);
    if (!context) return context.error();
    if (const Status saved = node::capture(options.folder, context->settings); !saved) return saved.error();
    JsonWriter write;
    write("format", format_version);
    write("node", context->node);
    write("folder", options.folder);
    options.json ? print(write.object)
                 : print(printable("Saved. To judge it: ibcheck check --root " + options.folder) + "\n");
    return 0;
}

}  // namespace ibcheck::cli
