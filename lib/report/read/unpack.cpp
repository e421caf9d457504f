#include "ibcheck/report/read/unpack.hpp"

#include <archive.h>
#include <archive_entry.h>
#include <fcntl.h>
#include <fmt/core.h>
#include <unistd.h>
#include <zlib.h>

#include <array>
#include <cerrno>
#include <memory>

#include "ibcheck/base/file.hpp"
#include "ibcheck/base/lists.hpp"
#include "ibcheck/base/text.hpp"

namespace ibcheck::report {
namespace {

// A file may unpack to this much, or to this many times its size if that is more.
constexpr uint64_t max_unpacked_mib = 256, max_growth = 1000;
// Of archives within archives.
constexpr size_t max_nesting = 3;

using Archive = std::unique_ptr<archive, int (*)(archive*)>;

Archive new_archive() {
    return {archive_read_new(), archive_read_free};
}

Archive new_decompressor() {
    // Where libarchive was built without a filter's library, it warns, and would start a program in its place.
    static const auto built_in = filtered(
        std::vector{archive_read_support_filter_gzip, archive_read_support_filter_bzip2, archive_read_support_filter_xz,
                    archive_read_support_filter_zstd, archive_read_support_filter_lz4},
        [](auto support) { return support(new_archive().get()) == ARCHIVE_OK; });
    Archive reader = new_archive();
    for (const auto support : built_in) support(reader.get());
    archive_read_support_format_raw(reader.get());
    archive_read_support_format_empty(reader.get());
    return reader;
}

Archive new_extractor() {
    Archive reader = new_archive();
    archive_read_support_format_raw(reader.get());
    archive_read_support_format_tar(reader.get());
    archive_read_support_format_zip_streamable(reader.get());
    // `clush tar c` gives one archive after another.
    archive_read_set_options(reader.get(), "tar:read_concatenated_archives");
    return reader;
}

// libarchive does not compare gzip's checksum, so a changed bit could pass as another node's name or another count.
class GzipCheck {
  public:
    GzipCheck() : code_(inflateInit2(&stream_, 16 + MAX_WBITS)) {}
    GzipCheck(const GzipCheck&) = delete;
    GzipCheck& operator=(const GzipCheck&) = delete;
    ~GzipCheck() { inflateEnd(&stream_); }

    // Data that is not gzip passes, since zlib gives up on it before it has unpacked anything.
    bool passes(std::string_view bytes) {
        stream_.next_in = reinterpret_cast<Bytef*>(const_cast<char*>(bytes.data()));
        stream_.avail_in = static_cast<uInt>(bytes.size());
        while (code_ == Z_OK && stream_.avail_in > 0) {
            stream_.next_out = discarded_.data();
            stream_.avail_out = static_cast<uInt>(discarded_.size());
            code_ = inflate(&stream_, Z_NO_FLUSH);
            if (code_ == Z_STREAM_END) code_ = inflateReset(&stream_);
        }
        return code_ == Z_OK || stream_.total_out == 0;
    }

  private:
    z_stream stream_{};
    int code_;
    std::array<Bytef, 16384> discarded_{};
};

// One of libarchive's readers. Its first failure is kept, and ends the reading.
class Layer {
  public:
    Layer(Archive reader, NextBytes source, std::string name)
        : source_(std::move(source)), name_(std::move(name)), reader_(std::move(reader)) {
        check(archive_read_open(reader_.get(), this, nullptr, pull, nullptr));
    }
    Layer(const Layer&) = delete;
    Layer& operator=(const Layer&) = delete;

    const Status& status() const { return status_; }
    bool is_archive() const { return archive_format(reader_.get()) != ARCHIVE_FORMAT_RAW; }
    bool is_compressed() const { return archive_filter_count(reader_.get()) > 1; }

    // Null at the end, and after a failure.
    archive_entry* next_entry() {
        if (!status_) return nullptr;
        archive_entry* entry = nullptr;
        const int code = archive_read_next_header(reader_.get(), &entry);
        // It warns of a name that the locale cannot spell.
        if (code == ARCHIVE_OK || code == ARCHIVE_WARN) return entry;
        check(code);
        return nullptr;
    }

    Result<std::string_view> next_bytes() {
        const void* bytes = nullptr;
        size_t size = 0;
        la_int64_t offset = 0;
        int code = ARCHIVE_OK;
        while (status_ && code == ARCHIVE_OK && size == 0)
            code = archive_read_data_block(reader_.get(), &bytes, &size, &offset);
        check(code);
        if (!status_) return status_.error();
        return std::string_view(static_cast<const char*>(bytes), size);
    }

  private:
    static la_ssize_t pull(archive*, void* self, const void** bytes) {
        Layer& layer = *static_cast<Layer*>(self);
        Result<std::string_view> next = layer.source_();
        if (next && !layer.gzip_.passes(*next)) next = Error{layer.name_ + " is damaged: it fails gzip's checks"};
        if (!next) {
            layer.status_ = next.error();
            return ARCHIVE_FATAL;
        }
        layer.latest_ = *next;
        layer.pulled_ += next->size();
        *bytes = next->data();
        return static_cast<la_ssize_t>(next->size());
    }

    void check(int code) {
        if (!status_) return;
        if (code == ARCHIVE_EOF && is_compressed() && !trim(unread()).empty()) {
            status_ = Error{name_ + " has other data after its compressed data; give each file by itself"};
        } else if (code < ARCHIVE_OK) {
            const char* why = archive_error_string(reader_.get());
            status_ = Error{name_ + " is damaged or cut short" + (why == nullptr ? "" : ": " + printable(why))};
        }
    }

    // libarchive stops without a word at whatever follows a gzip or bzip2 stream.
    std::string_view unread() const {
        const uint64_t left = pulled_ - static_cast<uint64_t>(archive_filter_bytes(reader_.get(), -1));
        return latest_.substr(latest_.size() - std::min<uint64_t>(left, latest_.size()));
    }

    NextBytes source_;
    std::string name_;
    Status status_;
    GzipCheck gzip_;
    std::string_view latest_;
    uint64_t pulled_ = 0;
    Archive reader_;
};

struct Unpacker {
    const VisitFile& visit;
    const SkipFile& skip;
    uint64_t file_size = 0;                            // so far
    std::array<uint64_t, max_nesting + 1> unpacked{};  // by depth

    Result<std::string_view> next_within_limit(Layer& layer, const std::string& name, size_t depth) {
        Result<std::string_view> bytes = layer.next_bytes();
        if (bytes) unpacked.at(depth) += bytes->size();
        if (unpacked.at(depth) <= std::max(max_unpacked_mib << 20U, max_growth * file_size)) return bytes;
        return Error{fmt::format("{} unpacks to over {} MiB and over {} times its size; unpack it yourself to read it",
                                 name, max_unpacked_mib, max_growth)};
    }

    Status read(InputFile file, size_t depth) {
        if (depth > max_nesting)
            return Error{fmt::format("{} is inside more than {} archives", file.name, max_nesting)};
        Layer stream(new_decompressor(), file.next, file.name);
        Result<std::string_view> start = std::string_view();
        if (stream.next_entry() != nullptr) start = next_within_limit(stream, file.name, depth);
        if (!stream.status()) return stream.status();
        if (!start) return start.error();
        file.compressed = stream.is_compressed();
        file.next = [&, is_first = true]() mutable {
            if (std::exchange(is_first, false) || start->empty()) return start;
            return next_within_limit(stream, file.name, depth);
        };
        // A crash or logrotate's copytruncate leaves a log starting with zeros, which pass for an empty tar file.
        if (start->empty() || start->front() == '\0') return visit(file);

        Layer files(new_extractor(), file.next, file.name);
        archive_entry* entry = files.next_entry();
        file.next = [&] { return files.next_bytes(); };
        if (entry == nullptr) return files.status();
        if (!files.is_archive()) return visit(file);
        for (; entry != nullptr; entry = files.next_entry()) {
            if (archive_entry_filetype(entry) != AE_IFREG) continue;
            const char* path = archive_entry_pathname(entry);
            InputFile member{.path = path == nullptr ? "a file" : path, .in_archive = true, .next = file.next};
            member.name = shorten(printable(member.path), 200) + " in " + file.name;
            const Status done = read(member, depth + 1);
            if (!done && files.status()) skip(done.error());
        }
        if (!files.status()) skip(files.status().error());
        return {};
    }
};

}  // namespace

Status unpack(const std::string& path, const VisitFile& visit, const SkipFile& skip) {
    const bool is_input = path == "-";
    const std::string name = is_input ? "standard input" : printable(path);
    const Descriptor file(is_input ? dup(STDIN_FILENO) : open(path.c_str(), O_RDONLY | O_CLOEXEC));
    if (!file) return system_error(name, errno);
    Unpacker unpacker{visit, skip};
    std::vector<char> buffer(64 * 1024);
    const auto next = [&]() -> Result<std::string_view> {
        const ssize_t size = TEMP_FAILURE_RETRY(read(file.get(), buffer.data(), buffer.size()));
        if (size < 0) return system_error(name, errno);
        unpacker.file_size += static_cast<size_t>(size);
        return std::string_view(buffer.data(), static_cast<size_t>(size));
    };
    return unpacker.read(InputFile{.path = path, .name = name, .next = next}, 0);
}

bool starts_compressed(std::string_view bytes) {
    // This spares nearly every line of text the cost of a reader.
    if (all_in(bytes.substr(0, 16), [](unsigned char byte) { return byte >= ' ' && byte <= '~'; })) return false;
    const Archive reader = new_decompressor();
    // Only a filter fails to open, for want of the rest of its data.
    return archive_read_open_memory(reader.get(), bytes.data(), bytes.size()) != ARCHIVE_OK ||
           archive_filter_count(reader.get()) > 1;
}

}  // namespace ibcheck::report
