#pragma once

namespace starla::core {

/// Refuses the STARPU_* values on which StarPU would abort, silently fall back, or compute nothing.
void validate_variables();

}  // namespace starla::core
