#include "scratch.hpp"

#include <filesystem>
#include <fstream>

namespace ibcheck {

Scratch::Scratch() : path_(testing::TempDir() + "ibcheck-XXXXXX") {
    if (mkdtemp(path_.data()) == nullptr) throw std::runtime_error("cannot make " + path_);
}

Scratch::~Scratch() {
    remove("");
}

std::string Scratch::put(const std::string& name, const std::string& text) const {
    std::filesystem::create_directories(fs::path(*this / name).parent_path().string());
    std::ofstream(*this / name, std::ios::binary) << text;
    return *this / name;
}

void Scratch::link(const std::string& name, const std::string& target) const {
    std::filesystem::create_directories(fs::path(*this / name).parent_path().string());
    std::filesystem::create_symlink(target, *this / name);
}

void Scratch::remove(const std::string& name) const {
    std::filesystem::remove_all(*this / name);
}

}  // namespace ibcheck
