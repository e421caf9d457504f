#pragma once

#include <sys/types.h>

#include <memory>
#include <mutex>
#include <string>

#include "ibcheck/base/file.hpp"
#include "ibcheck/model/record.hpp"
#include "ibcheck/model/state.hpp"

namespace ibcheck::node {

// A line of records.jsonl that was stored with room to grow. It stays valid when the file is rotated.
struct RecordSlot {
    std::shared_ptr<const Descriptor> file;
    off_t offset = 0;
    size_t size = 0;
};

struct StateFile;

// A node's StateDir. Nothing that goes wrong here may stop a job, so callers log its errors and go on.
class Store {
  public:
    // Records are kept in two files of at most this size.
    static constexpr size_t max_records_size = 8U << 20U;

    // Each call gives up on a file system that has not answered within `patience`.
    Store(std::string folder, Seconds patience) : folder_(std::move(folder)), patience_(patience) {}

    // Needs no lock. An absent or damaged file gives a fresh state. One of a later format is an error, so that it
    // is left alone. The file is read once, and again only if another check has replaced it since.
    Result<State> read();
    // The same, but another node's state, as on a cloned disk, is a fresh one too.
    Result<State> read(const std::string& node);
    // Makes the folder, and holds the lock for as long as the descriptor lives. Tries once even after the deadline.
    // The descriptor is empty if another check held the lock all that time.
    Result<Descriptor> lock(Deadline deadline) const;
    // Under the lock. A damaged file is set aside, not overwritten.
    Status write(const State& state);

    // These three need no lock.
    Status append(const Record& record) const;
    // Appends the record with blanks after it, so that `rewrite` can add what was done.
    Result<RecordSlot> reserve(const Record& record) const;
    // Fails if the record has outgrown the slot.
    Status rewrite(const RecordSlot& slot, const Record& record) const;

    // Whether the folder can be written, and only by its owner, who must be root or this user.
    Status check_folder() const;
    std::string records_path() const { return folder_ + "/records.jsonl"; }

  private:
    std::string state_path() const { return folder_ + "/state.json"; }
    Result<RecordSlot> append_line(const std::string& line) const;

    std::string folder_;
    Seconds patience_;
    std::mutex mutex_;
    std::shared_ptr<const StateFile> last_read_;
};

}  // namespace ibcheck::node
