#include <fmt/format.h>

#include <fstream>
#include <nlohmann/json.hpp>

#include "tasks/room.hpp"
#include "tasks/scopes.hpp"
#include "tasks/simulator.hpp"

namespace starla::core {
namespace {

constexpr std::string_view built_in_machine =
#include "h100x8.json.inc"
    ;

/// An object of the file, whose keys must all be known.
class MachineKeys {
 public:
  MachineKeys(nlohmann::json object, std::string place) : rest_(std::move(object)), place_(std::move(place)) {
    if (!rest_.is_object()) fail("it is not a JSON object");
  }

  nlohmann::json take(const char* key) {
    if (!rest_.contains(key)) fail(fmt::format("the key {} is missing", key));
    nlohmann::json value = std::move(rest_[key]);
    rest_.erase(key);
    return value;
  }
  double number(const char* key, double least, double most) {
    const nlohmann::json value = take(key);
    if (!value.is_number() || value < least || value > most)
      fail(fmt::format("{} must be a number from {} to {}", key, least, most));
    return value;
  }
  double number_or(double absent, const char* key, double least, double most) {
    return rest_.contains(key) ? number(key, least, most) : absent;
  }
  void finish() const {
    if (!rest_.empty()) fail(fmt::format("there is no key {:.80}", rest_.begin().key()));
  }
  [[noreturn]] void fail(const std::string& cause) const { throw std::invalid_argument(place_ + ": " + cause); }

 private:
  nlohmann::json rest_;
  std::string place_;
};

SimulatedMachine::Kernel read_kernel(MachineKeys keys) {
  constexpr double most = 1e9;
  const SimulatedMachine::Kernel kernel{
      keys.number("fixed_us", 0, most),     keys.number("us_per_launch", 0, most),
      keys.number("us_per_gflop", 0, most), keys.number("us_per_gb", 0, most),
      keys.number("gpu_share", 0, 1),       keys.number_or(1, "split_speedup", 1, 1e4)};
  keys.finish();
  return kernel;
}

nlohmann::json parse_machine(const std::string& path) try {
  if (path.empty()) return nlohmann::json::parse(built_in_machine);
  std::ifstream file(path);
  if (!file) throw std::invalid_argument(fmt::format("cannot open {}: {}", path, std::strerror(errno)));
  return nlohmann::json::parse(file, nullptr, true, true);
} catch (const nlohmann::json::exception& error) {
  throw std::invalid_argument(fmt::format("{} is not JSON: {:.200}", path, error.what()));
} catch (const std::ios::failure& error) {
  throw std::invalid_argument(fmt::format("cannot read {}: {}", path, error.what()));
}

}  // namespace

SimulatedMachine SimulatedMachine::read(const std::string& path) {
  MachineKeys keys(parse_machine(path), path);
  const nlohmann::json name = keys.take("name");
  if (!name.is_string()) keys.fail("name must be a string");
  constexpr double most_gpus = 8;  // of the StarPU that cmake/build_starpu.sh builds
  SimulatedMachine machine{name,
                           std::lround(keys.number("gpus", 1, most_gpus)),
                           std::llround(0x1p30 * keys.number("gpu_memory_gib", 0.01, 1e5)),
                           keys.number("host_gb_per_s", 0.01, 1e6),
                           keys.number("peer_gb_per_s", 0.01, 1e6),
                           keys.number("link_latency_us", 0, 1e6),
                           keys.number("task_latency_us", 0, 1e6),
                           keys.number_or(10, "rank_gb_per_s", 0.01, 1e6),
                           keys.number_or(1, "fp32_speed", 0.001, 1e4),
                           keys.number_or(1, "fp16_speed", 0.001, 1e4)};
  const nlohmann::json kernels = keys.take("kernels");
  if (!kernels.is_object() || !kernels.contains("other")) keys.fail("kernels must be an object with the key other");
  for (const auto& [kernel, times] : kernels.items())
    machine.kernels[kernel] = read_kernel({times, fmt::format("{}, kernel {:.80}", path, kernel)});
  keys.finish();
  return machine;
}

Capacity SimulatedMachine::capacity_of_a_rank() const {
  const Kernel& other = kernels.at("other");
  const Kernel& gemm = kernels.contains("gemm") ? kernels.at("gemm") : other;
  const double flops = 1e15 / gemm.us_per_gflop;
  constexpr Index streams = 4;
  return {.cpus = 1,
          .gpus = gpus / ranks,
          .streams = streams,
          .gpu_memory = gpu_memory,
          .gpu_workspace = streams * stream_workspace(gpu_memory),
          .host_memory = Index{1} << 50,
          .gpu_rates = {.flops64 = flops,
                        .flops32 = fp32_speed * flops,
                        .bandwidth = 1e15 / other.us_per_gb,
                        .bus_bandwidth = 1e9 * host_gb_per_s,
                        .peer_bandwidth = 1e9 * peer_gb_per_s,
                        .split_speedup = gemm.split_speedup}};
}

KernelTime SimulatedMachine::time(std::string_view kernel, const Load& load, int bits) const {
  const Kernel& k = kernels.find(kernels.contains(kernel) ? kernel : "other")->second;
  const bool splits = ArithmeticScope::current() == Math::automatic || ArithmeticScope::current() == Math::fast;
  const double speed32 = fp32_speed * (splits ? k.split_speedup : 1);
  const double flops = load.cost.flops / (bits == 64 ? 1 : (bits == 32 ? speed32 : fp16_speed));
  const double alone = k.fixed_us + k.us_per_launch * load.cost.launches +
                       (k.us_per_gflop * flops + k.us_per_gb * static_cast<double>(load.touched_bytes)) / 1e9;
  constexpr double least_us = 0.5;  // StarPU takes no time at all for a missing model
  return {std::max(k.gpu_share * alone, least_us) / 1e6, ((1 - k.gpu_share) * alone + task_latency_us) / 1e6};
}

}  // namespace starla::core
