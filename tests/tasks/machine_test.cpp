#include "tasks/system/machine.hpp"

#include <gtest/gtest.h>
#include <unistd.h>

#include <filesystem>
#include <fstream>

namespace starla::test {
namespace {

TEST(Machine, AJobsMemoryLimitLiesAboveItsTask) {
  const std::filesystem::path root = std::filesystem::temp_directory_path() / ("cgroups-" + std::to_string(getpid()));
  const auto write = [&](const std::string& file, const char* text) {
    std::filesystem::create_directories((root / file).parent_path());
    std::ofstream(root / file) << text;
  };
  const auto limit_of = [&](const char* membership) {
    write("own", membership);
    return core::cgroup_memory_limit(root / "own", root);
  };
  write("slurm/job_1/memory.max", "4000\n");
  write("slurm/job_1/step_0/task_0/memory.max", "max\n");
  write("slurm/job_2/memory.max", "10\n");
  write("memory/memory.limit_in_bytes", "9000\n");
  write("memory/job_3/memory.limit_in_bytes", "700\n");
  EXPECT_EQ(limit_of("0::/slurm/job_1/step_0/task_0\n"), 4000);
  EXPECT_EQ(limit_of("0::/\n"), std::nullopt);
  EXPECT_EQ(limit_of("5:cpuset:/slurm/job_2\n4:memory:/job_3\n"), 700);
  EXPECT_EQ(limit_of("4:memory:/outside/this/container\n"), 9000);
  std::filesystem::remove_all(root);
}

}  // namespace
}  // namespace starla::test
