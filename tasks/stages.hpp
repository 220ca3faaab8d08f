#pragma once

#include <array>

namespace starla::core {

/// The parts of a long algorithm that a trace tells apart. A task carries the number as its tag, so these never change.
enum class AlgorithmStage { other, reduction, chase, divide_and_conquer, back_transformation, bisection };

inline constexpr std::array stage_names = {
    "other", "reduction", "chase", "divide and conquer", "back-transformation", "bisection"};

}  // namespace starla::core
