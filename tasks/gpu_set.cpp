#include "tasks/gpu_set.hpp"

#include <fmt/format.h>
#include <starpu.h>

#include <algorithm>

#include "codelets/backend/gpu_driver.hpp"
#include "codelets/base/errors.hpp"
#include "tasks/gpu_count.hpp"

namespace starla::core {
namespace {

Capacity capacity_of(const std::vector<Device*>& devices) {
  Capacity capacity;
  GpuSet::describe(devices, capacity);
  return capacity;
}

/// Whether a job on the host's data gains enough from more GPUs to take a context on each.
bool gains_from_more_gpus(const Needs& needs, const std::vector<Device*>& first) {
  constexpr double least_bytes = 1 << 30;
  if (needs.workload == Workload::other) return needs.bytes >= least_bytes;
  return fastest_gpu_count(needs, capacity_of(first).gpu_rates) > 1;
}

}  // namespace

std::vector<GpuProperties> GpuSet::find(const Settings& settings) {
  if (settings.gpus == 0) return {};
  if (settings.backend == Backend::opencl) return find_opencl(settings);
  const bool is_demanded = settings.backend == Backend::cuda;
  std::vector<GpuProperties> visible;
  try {
    visible = gpu_driver::devices();
  } catch (const ResourceError& error) {
    if (settings.gpus || is_demanded) throw;
    machine_.warnings.emplace_back(error.what());
  }
  if (visible.empty() && is_demanded)
    throw ResourceError(built_with_cuda ? "CUDA finds no GPU" : "this build has no CUDA");
  if (visible.empty()) return find_opencl(settings);
  if (gpu_driver::has_libraries()) return visible;
  constexpr auto remedy =
      "the GPU needs cuBLAS and cuSOLVER; pip install 'starla[cuda]', or name their folder in STARLA_CUDA_LIBRARIES";
  if (settings.gpus || is_demanded) throw ResourceError(remedy);
  machine_.warnings.emplace_back(remedy);
  return {};
}

const std::vector<GpuWiring>& GpuSet::find_wiring(const std::vector<GpuProperties>& visible) {
  wiring_ = read_wiring(machine_.topology, visible);
  if (Environment::number("STARPU_WORKERS_NOBIND") > 0) {
    for (GpuWiring& gpu : wiring_) gpu.threads.clear();
  }
  return wiring_;
}

void GpuSet::start(const Settings& settings, const GpuChoice& choice, const std::vector<GpuProperties>& visible,
                   const Ranks& ranks, Index sharers) {
  const bool is_cuda = machine_.backend == Backend::cuda;
  const Index limit = chosen(settings.gpu_memory, variables_of(machine_.backend).memory, 1 << 20)
                          .value_or(std::numeric_limits<Index>::max());
  machine_.gpus.reserve(choice.places.size());  // each device refers to its entry
  for (unsigned node = 0; node < starpu_memory_nodes_get_count(); ++node) {
    if (starpu_node_get_kind(node) != (is_cuda ? STARPU_CUDA_RAM : STARPU_OPENCL_RAM)) continue;
    const int place = starpu_memory_node_get_devid(node);
    machine_.gpus.push_back(visible[place]);
    Device::Site site{wiring_[place].numa_node, wiring_[place].threads};
    site.is_reached_by_mpi = is_cuda && ranks.is_gpu_aware();
    for (const Index peer : choice.places) {
      if (peer != place) site.peer_bandwidth = std::min(site.peer_bandwidth, wiring_[place].peer_bandwidths[peer]);
    }
    devices_.emplace_back(static_cast<int>(size()), node, machine_.gpus.back(), Device::Limit{limit, sharers},
                          std::move(site));
  }
  has_fixed_budgets_ = ranks.count() > 1;
  has_siblings_ = ranks.count_on_node() > 1;
  may_narrow_ = uses_cuda() && !choice.is_named && honours_worker_lists(machine_.scheduler);
  if (choice.starts_on_demand) {
    home_ = (*settings.home_gpu > 0 ? *settings.home_gpu : ranks.rank_on_node()) % size();
    return;
  }
  for (Device& device : devices_) open(device);
}

void GpuSet::stop_workers() {
  for (Device& device : devices_) device.stop_workers();
}

void GpuSet::close() {
  for (Device& device : devices_) device.close();
}

Device& GpuSet::on_node(unsigned node) { return *std::ranges::find(devices_, node, &Device::node); }

Device& GpuSet::with(int device, const char* what) {
  const auto found = std::ranges::find(devices_, device, [](const Device& own) { return own.properties().device; });
  if (found == devices_.end())
    throw ResourceError(fmt::format("{} is on GPU {}, which Starla does not use", what, device));
  return *found;
}

std::vector<Device*> GpuSet::open_devices() {
  std::vector<Device*> found;
  for (Device& device : devices_) {
    if (device.is_open()) found.push_back(&device);
  }
  return found;
}

bool GpuSet::is_unopened(int device) const {
  return std::ranges::any_of(devices_,
                             [&](const Device& own) { return own.properties().device == device && !own.is_open(); });
}

void GpuSet::open(Device& device) {
  if (device.is_open()) return;
  const std::scoped_lock lock(mutex_);
  if (device.is_open()) return;
  if (const auto refusal = home_ ? refusal_of(device.properties()) : std::nullopt)
    throw ResourceError(refusals_[device.place()] = *refusal);
  const std::vector<Device*> peers = open_devices();
  device.open(home_ ? &gate_ : nullptr);
  for (const Device* peer : peers) {
    device.open_to(*peer);
    peer->open_to(device);
  }
}

// A GPU that has refused once is not asked again, since that takes longer than a small job.
bool GpuSet::try_to_open(Device& device, Choice& choice) {
  if (device.is_open()) return true;
  try {
    if (const std::scoped_lock lock(mutex_); refusals_.contains(device.place()))
      throw ResourceError(refusals_[device.place()]);
    open(device);
  } catch (const ResourceError& refusal) {
    choice.warnings.push_back(warning_of(refusal.what()));
  }
  return device.is_open();
}

GpuSet::Choice GpuSet::choose(const Needs& needs) {
  Choice own;
  for (const int device : needs.devices) {
    // An array on a GPU that Starla does not use is refused later, by its name.
    if (std::ranges::count(machine_.gpus, device, &GpuProperties::device) == 0) continue;
    own.devices.push_back(&with(device, "the array"));
    open(*own.devices.back());
  }
  const bool is_host_job = own.devices.empty();
  if (is_host_job && home_) own = choose_home();
  const bool stays = may_narrow_ && !own.devices.empty() &&
                     (has_siblings_ || (capacity_of(own.devices).can_hold(needs.bytes) &&
                                        !(is_host_job && gains_from_more_gpus(needs, own.devices))));
  if (!stays && size() > 1) {
    Choice all = choose_all(is_host_job ? std::vector<Device*>() : own.devices);
    if (may_narrow_ && is_host_job && !has_fixed_budgets_)
      all.devices.resize(gpus_to_take(needs, capacity_of(all.devices)));
    return all;
  }
  if (!stays && size() == 1) own.devices = {&devices_.front()};
  for (Device* device : own.devices) {
    if (!has_fixed_budgets_) device->review_budget();
  }
  return own;
}

GpuSet::Choice GpuSet::choose_at_start() {
  if (!home_) return choose_all({});
  Choice all;
  for (Device& device : devices_) all.devices.push_back(&device);
  return all;
}

GpuSet::Choice GpuSet::choose_home() {
  Choice choice;
  const std::vector<Device*> open = open_devices();
  if (!open.empty() && !devices_[*home_].is_open()) choice.devices = {open.front()};
  for (Index k = 0; k < size() && choice.devices.empty(); ++k) {
    Device& next = devices_[(*home_ + k) % size()];
    if (try_to_open(next, choice)) choice.devices = {&next};
  }
  return choice;
}

// Graphs give each GPU an equal share, so one with little memory left would have all of them stream.
GpuSet::Choice GpuSet::choose_all(const std::vector<Device*>& holders) {
  Choice choice{holders, {}};
  Index largest = 0;
  for (Device& device : devices_) {
    if (!try_to_open(device, choice)) continue;
    if (!has_fixed_budgets_) device.review_budget();
    largest = std::max(largest, device.budget());
  }
  const Index least = uses_cuda() && honours_worker_lists(machine_.scheduler) ? largest / 4 : 0;
  for (Device* device : open_devices()) {
    if (std::ranges::count(holders, device) > 0) continue;
    if (device->budget() >= least) {
      choice.devices.push_back(device);
    } else {
      choice.warnings.push_back(fmt::format("GPU {} has only {} to spare, so the others do the work",
                                            device->properties().device,
                                            format_bytes(static_cast<double>(device->budget()))));
    }
  }
  return choice;
}

void GpuSet::describe(std::span<Device* const> devices, Capacity& capacity) {
  capacity = {.cpus = capacity.cpus, .gpus = std::ssize(devices), .host_memory = capacity.host_memory};
  if (devices.empty()) return;
  const Device& least = **std::ranges::min_element(devices, {}, &Device::budget);
  capacity.streams = least.streams();
  capacity.gpu_memory = least.budget();
  capacity.gpu_workspace = least.workspace_bytes();
  capacity.has_all_bodies = least.properties().device >= 0;
  for (const Device* device : devices) {
    capacity.has_fast_fp64_mma &= device->properties().has_fast_fp64_mma;
    if (!capacity.has_all_bodies) continue;
    capacity.gpu_rates.include(device->properties());
    capacity.gpu_rates.include(GpuRates{.peer_bandwidth = device->site().peer_bandwidth});
  }
}

}  // namespace starla::core
