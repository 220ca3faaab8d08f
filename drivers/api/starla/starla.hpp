// All of Starla's public interface.
#pragma once

#include "starla/algebra.hpp"
#include "starla/array.hpp"
#include "starla/cholesky.hpp"
#include "starla/eig.hpp"
#include "starla/error.hpp"
#include "starla/estimate.hpp"
#include "starla/gemm.hpp"
#include "starla/matrix.hpp"
#include "starla/operator.hpp"
#include "starla/partition.hpp"
#include "starla/report.hpp"
#include "starla/runtime.hpp"
#include "starla/solve.hpp"
#include "starla/svd.hpp"
