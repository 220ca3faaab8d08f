#include "tasks/tuning.hpp"

#include <fmt/format.h>

#include <charconv>
#include <cmath>
#include <stdexcept>

#include "tasks/job.hpp"
#include "tasks/system/environment.hpp"

namespace starla::core {
namespace {

/// `value` times the power of two that lies between `factor` and 1, and is nearest to `factor`. The exponent stays
/// within the given bounds. A factor that is not finite comes from an unknown rate, and changes nothing.
Index scaled_in_steps(Index value, double factor, double least_exponent, double most_exponent) {
  if (!std::isfinite(factor)) return value;
  const double exponent = std::clamp(std::trunc(std::log2(factor)), least_exponent, most_exponent);
  return static_cast<Index>(static_cast<double>(value) * std::exp2(exponent));
}

Index scaled_order(Index order, double factor) { return scaled_in_steps(order, factor, -2, 1); }

}  // namespace

TuningBasis::TuningBasis(const Capacity& capacity, std::string_view overrides)
    : rates_(capacity.gpu_rates), has_gpus_(capacity.gpus > 0), has_full_gpus_(has_gpus_ && capacity.has_all_bodies) {
  while (!overrides.empty()) {
    const std::string_view entry = overrides.substr(0, overrides.find(','));
    overrides.remove_prefix(std::min(entry.size() + 1, overrides.size()));
    const std::string_view name = entry.substr(0, entry.find('='));
    const std::string_view digits = entry.substr(std::min(name.size() + 1, entry.size()));
    Index value = 0;
    const auto [end, error] = std::from_chars(digits.begin(), digits.end(), value);
    if (error != std::errc{} || end != digits.end())
      throw std::invalid_argument(fmt::format("STARLA_TUNING: '{:.80}' is not a name, '=' and a whole number", entry));
    unused_overrides_[std::string(name)] = value;
  }
}

Index TuningBasis::by_speed(Index order) const {
  return scaled_order(order, std::cbrt(rates_.flops32 / reference_gpu.flops32));
}

Index TuningBasis::by_fp64_speed(Index order) const {
  return scaled_order(order, std::cbrt(rates_.flops64 / reference_gpu.flops64));
}

Index TuningBasis::by(double GpuRates::*rate, Index count) const {
  return scaled_in_steps(count, rates_.*rate / reference_gpu.*rate, -4, 2);
}

Index TuningBasis::by_flops_per_bus_byte(Index width) const {
  const auto balance = [](const GpuRates& rates) { return rates.flops32 / rates.bus_bandwidth; };
  return scaled_order(width, balance(rates_) / balance(reference_gpu));
}

Index TuningBasis::chosen(std::string_view name, Index standard, Index least) {
  if (unused_overrides_.empty()) return standard;
  const auto given = unused_overrides_.find(name);
  if (given == unused_overrides_.end()) return standard;
  const Index value = unused_overrides_.extract(given).mapped();
  if (value < least)
    throw std::invalid_argument(fmt::format("STARLA_TUNING: {} must be at least {}, not {}", name, least, value));
  return value;
}

void TuningBasis::refuse_unknown_overrides() const {
  if (unused_overrides_.empty()) return;
  throw std::invalid_argument(
      fmt::format("STARLA_TUNING: there is no parameter '{:.80}'", unused_overrides_.begin()->first));
}

std::shared_ptr<const Tuning> tuning_for(const Capacity& capacity) {
  return std::make_shared<const Tuning>(capacity, Environment::text("STARLA_TUNING").value_or(""));
}

const Tuning& tuning() { return job().tuning(); }

}  // namespace starla::core
