#include "ibcheck/explain/explain.hpp"

#include <fcntl.h>
#include <fmt/format.h>
#include <unistd.h>

#include <cerrno>

#include "explain/scan/fold.hpp"
#include "explain/scan/reader.hpp"
#include "explain/suspects/summary.hpp"
#include "ibcheck/base/file.hpp"
#include "ibcheck/base/text.hpp"

namespace ibcheck::explain {
namespace {

// Read as text, a compressed log would seem to hold no errors.
Status refuse_compressed(std::string_view start, const std::string& name) {
    struct Packer {
        std::string_view magic, name, filter;
    };
    constexpr std::array<Packer, 4> packers{{{"\x1f\x8b", "gzip", "zcat"},
                                             {"\xfd\x37zXZ", "xz", "xzcat"},
                                             {"\x28\xb5\x2f\xfd", "zstd", "zstdcat"},
                                             {"BZh91AY", "bzip2", "bzcat"}}};
    for (const Packer& packer : packers) {
        if (starts_with(start, packer.magic))
            return Error{fmt::format("{0} is {1}-compressed: pipe it through {2}, as in `{2} FILE | ibcheck explain`",
                                     name, packer.name, packer.filter)};
    }
    return {};
}

// Fills `buffer`, unless the input ends first.
Result<std::string_view> read_piece(int descriptor, std::vector<char>& buffer, const std::string& name) {
    size_t size = 0;
    while (size < buffer.size()) {
        const ssize_t got = ::read(descriptor, buffer.data() + size, buffer.size() - size);
        if (got == 0) break;
        if (got < 0 && errno != EINTR) return system_error("cannot read " + name, errno);
        if (got > 0) size += static_cast<size_t>(got);
    }
    return std::string_view(buffer.data(), size);
}

}  // namespace

struct Explainer::Parts {
    std::vector<std::string> files;
    std::unique_ptr<LogReader> reader;
    Fold fold;
    Evidence evidence;

    void close_log() {
        if (reader) reader->close();
        reader.reset();
    }
};

Explainer::Explainer() : parts_(std::make_unique<Parts>()) {}
Explainer::~Explainer() = default;

Status Explainer::read(const std::string& path) {
    const bool is_input = path == "-";
    const std::string name = is_input ? "standard input" : printable(path);
    const Descriptor file(is_input ? dup(STDIN_FILENO) : open(path.c_str(), O_RDONLY | O_CLOEXEC));
    if (!file) {
        const int number = errno;
        return system_error("cannot read " + name, number);
    }
    begin(path);
    std::vector<char> buffer(64 * 1024);
    for (bool first = true;; first = false) {
        const Result<std::string_view> piece = read_piece(file.get(), buffer, name);
        if (!piece) return piece.error();
        if (Status plain = first ? refuse_compressed(*piece, name) : Status(); !plain) return plain;
        feed(*piece);
        if (piece->size() < buffer.size()) return {};
    }
}

void Explainer::begin(const std::string& name) {
    parts_->close_log();
    parts_->reader = std::make_unique<LogReader>(parts_->files.size(), [&parts = *parts_](const Event& event) {
        parts.fold.add(event);
        parts.evidence.add(event);
    });
    parts_->files.push_back(name);
}

void Explainer::feed(std::string_view bytes) {
    parts_->reader->feed(bytes);
}

Explanation Explainer::finish() {
    parts_->close_log();
    Explanation explanation{parts_->files, parts_->fold.events(), parts_->fold.omitted()};
    summarise(parts_->evidence.blame(explanation.events), explanation);
    return explanation;
}

}  // namespace ibcheck::explain
