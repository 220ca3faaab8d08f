// One function for each command. A failure is an Error.
#pragma once

#include "drivers/cli/arguments.hpp"

namespace starla::cli {

void run_cholesky(const Arguments& arguments);
void run_inverse(const Arguments& arguments);
void run_solve(const Arguments& arguments);
void run_logdet(const Arguments& arguments);
void run_svd(const Arguments& arguments);
void run_gemm(const Arguments& arguments);
void run_arnoldi(const Arguments& arguments);
void run_eig(const Arguments& arguments);
void run_trace(const Arguments& arguments);
void run_diag(const Arguments& arguments);
void run_partition(const Arguments& arguments);
void run_info(const Arguments& arguments);
void run_report(const Arguments& arguments);

using CommandFunction = void (*)(const Arguments&);
/// Runs a computing command with several settings, and prints the fastest.
void tune(CommandFunction command, const Arguments& arguments);

}  // namespace starla::cli
