// Reads the adapters' messages from /dev/kmsg, whose records are "PRIORITY,NUMBER,MICROSECONDS,FLAGS;TEXT".
#include <fcntl.h>
#include <unistd.h>

#include <cerrno>
#include <deque>

#include "ibcheck/base/file.hpp"
#include "netdev.hpp"
#include "pci.hpp"

namespace ibcheck::sysfs {
namespace {

using Kind = KernelMessage::Kind;

constexpr const char* device = "dev/kmsg";
constexpr size_t max_messages = 1024;
constexpr std::string_view health_dump = "Health issue observed";
// Before that heading was added, a dump had only this line to say what had happened.
constexpr std::string_view syndrome = "synd 0x";

constexpr std::array<std::pair<std::string_view, Kind>, 16> phrases{{
    {"device's health compromised", Kind::Syndrome},
    {health_dump, Kind::Syndrome},
    {syndrome, Kind::Syndrome},
    {"rfr 1", Kind::Syndrome},
    {"crr 1", Kind::Syndrome},
    {"health recovery failed", Kind::Failure},
    {"health recovery flow aborted", Kind::Failure},
    {"Internal error detected", Kind::Failure},
    {"Fatal error ", Kind::Outage},
    {"PCI slot is unavailable", Kind::Outage},
    {"timeout. Will cause a leak of a command resource", Kind::Outage},
    {"health recovery succeeded", Kind::Recovery},
    {"health revovery succeded", Kind::Recovery},
    {"mlx4_restart_one was ended, ret=0", Kind::Recovery},
    {"High temperature on sensors", Kind::Warning},
    {"Port module event[error]", Kind::BadModule},
}};

// The driver has begun a reset, or a dump says that a reset or a power cycle is required.
bool needs_reset(std::string_view text) {
    return contains(text, "Fatal error ") || text == "rfr 1" || text == "crr 1";
}

// Firmware also reports events that are less than errors, by syslog's numbers.
bool is_minor(std::string_view text) {
    const size_t at = text.find("severity(");
    return at != std::string_view::npos && parse_unsigned(text.substr(at + 9, 1)).value_or(0) > 3;
}

// A user can get text into the kernel's log, but not at the start of a message, unless journald forwards it with
// "[PID]: " after its tag. No driver's message is so long that the kernel may have cut that off.
bool is_forwarded(std::string_view text) {
    if (text.size() > 500) return true;
    for (size_t at = text.find("]: "); at != std::string_view::npos; at = text.find("]: ", at + 1)) {
        if (at > 0 && std::isdigit(static_cast<unsigned char>(text[at - 1])) != 0) return true;
    }
    return false;
}

// "mlx5_core 0000:41:00.0: poll_health:801:(pid 0): device's health compromised"
std::optional<KernelMessage> read_message(std::string_view text) {
    if (!starts_with(text, "mlx5_core ") && !starts_with(text, "mlx4_core ")) return std::nullopt;
    const size_t colon = text.find(": ");
    if (colon == std::string_view::npos || is_forwarded(text)) return std::nullopt;
    const std::string pci(text.substr(10, colon - 10));
    const size_t caller = text.find("): ", text.find("(pid "));
    text.remove_prefix(caller == std::string_view::npos ? colon + 2 : caller + 3);
    for (const auto& [phrase, kind] : phrases) {
        // `ext_synd 0x` follows in every dump.
        if (!is_pci_address(pci) || !(phrase == syndrome ? starts_with(text, phrase) : contains(text, phrase)))
            continue;
        return KernelMessage{.kind = is_minor(text) ? Kind::Warning : kind,
                             .pci = pci,
                             .text = shorten(printable(text), 160),
                             .needs_reset = needs_reset(text)};
    }
    return std::nullopt;
}

class Records {
  public:
    void add(std::string_view record) {
        const size_t semicolon = record.find(';');
        const std::vector<std::string> head = split(record.substr(0, semicolon), ",");
        const std::optional<uint64_t> number = head.size() >= 3 ? parse_unsigned(head[1]) : std::nullopt;
        if (semicolon == std::string_view::npos || !number) return;
        next_ = *number + 1;
        std::optional<KernelMessage> message = read_message(record.substr(semicolon + 1));
        if (!message) return;
        if (starts_with(message->text, health_dump)) has_headings_ = true;
        if (has_headings_ && starts_with(message->text, syndrome)) return;
        message->number = *number;
        message->at = std::chrono::microseconds(parse_unsigned(head[2]).value_or(0));
        kept_.emplace_back(*message, record);
        if (kept_.size() > max_messages) kept_.pop_front();
    }

    KernelLog log(Seconds offset) const {
        KernelLog log{.next = next_};
        for (const auto& entry : kept_) log.messages.emplace_back(entry.first).at += offset;
        return log;
    }

    // The adapters' records, and an empty one that has the last number.
    std::string text() const {
        std::string text;
        for (const auto& entry : kept_) text += entry.second + "\n";
        return next_ == 0 ? text : text + "6," + std::to_string(next_ - 1) + ",0,-;\n";
    }

  private:
    uint64_t next_ = 0;
    bool has_headings_ = false;
    std::deque<std::pair<KernelMessage, std::string>> kept_;
};

std::optional<KernelLog> read_kernel_log(const Tree& tree) {
    const Descriptor file(open(tree.full(device).c_str(), O_RDONLY | O_NONBLOCK | O_CLOEXEC));
    if (!file) return std::nullopt;
    Records records;
    std::string unread;
    // The device gives one record at a time, and a capture's file gives any piece.
    std::array<char, 8192> piece{};
    for (ssize_t length = 0; (length = read(file.get(), piece.data(), piece.size())) != 0;) {
        if (length < 0 && errno == EAGAIN) break;
        // With EPIPE, records were overwritten before they were read.
        if (length < 0 && errno != EPIPE && errno != EINTR) return std::nullopt;
        unread.append(piece.data(), static_cast<size_t>(std::max<ssize_t>(length, 0)));
        for (size_t end = 0; (end = unread.find('\n')) != std::string::npos; unread.erase(0, end + 1))
            records.add(trim(std::string_view(unread).substr(0, end)));
    }
    records.add(trim(unread));
    tree.keep(device, records.text());
    // The log's clock stands still while the node is suspended, as the monotonic one does and the uptime does not.
    const Seconds monotonic = Deadline::Clock::now().time_since_epoch();
    return records.log(tree.live() ? read_uptime(tree).value_or(monotonic) - monotonic : Seconds(0));
}

}  // namespace

void observe_kernel_log(const Tree& tree, Snapshot& snapshot) {
    snapshot.kernel_log = read_kernel_log(tree);
    if (!snapshot.kernel_log || snapshot.kernel_log->messages.empty()) return;
    for (Port& port : snapshot.ports) {
        const std::string netdev = port.adapter.pci.empty() ? netdev_of(tree, port) : "";
        if (netdev.empty()) continue;
        const std::vector<std::string> above = filtered(tree.link_parts("sys/class/net/" + netdev), is_pci_address);
        if (!above.empty()) port.adapter.parent_pci = above.back();
    }
}

}  // namespace ibcheck::sysfs
