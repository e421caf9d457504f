#pragma once

#include <gtest/gtest.h>

#include <cstdlib>
#include <string>

#include "ibcheck/base/file.hpp"

namespace ibcheck {

// A folder that lasts as long as one test.
class Scratch {
  public:
    Scratch();
    Scratch(const Scratch&) = delete;
    Scratch& operator=(const Scratch&) = delete;
    ~Scratch();

    const std::string& path() const { return path_; }
    std::string operator/(const std::string& name) const { return path_ + "/" + name; }
    // Both make the folders on the way.
    std::string put(const std::string& name, const std::string& text) const;
    void link(const std::string& name, const std::string& target) const;
    void remove(const std::string& name) const;

  private:
    std::string path_;
};

}  // namespace ibcheck
