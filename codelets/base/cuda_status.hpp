// Turns the status codes of the CUDA libraries into exceptions.
#pragma once

#include <cublas_v2.h>
#include <cuda_runtime_api.h>
#include <cusolverDn.h>

#include <string>

#include "codelets/base/errors.hpp"

namespace starla::core {

inline void check(cudaError_t status, const char* call) {
  if (status != cudaSuccess) throw ResourceError(std::string(call) + ": " + cudaGetErrorString(status));
}

inline void check(cublasStatus_t status, const char* call) {
  if (status != CUBLAS_STATUS_SUCCESS) throw ResourceError(std::string(call) + ": " + cublasGetStatusString(status));
}

inline void check(cusolverStatus_t status, const char* call) {
  if (status != CUSOLVER_STATUS_SUCCESS) {
    throw ResourceError(std::string(call) + ": cuSOLVER status " + std::to_string(status));
  }
}

}  // namespace starla::core
