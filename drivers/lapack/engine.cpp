// The runtime inside a program that knows nothing of it.
#include <pthread.h>
#include <unistd.h>

#include <atomic>
#include <cfenv>
#include <csignal>
#include <map>
#include <utility>

#include "drivers/lapack/call.hpp"
#include "tasks/system/environment.hpp"

namespace starla::lapack {
namespace {

/// No static object, since a forked child or an exit in the middle of a call could not wait for the workers.
Runtime* running = nullptr;
bool has_tried_to_start = false;
pid_t process = 0;
std::atomic<bool> is_in_call = false;

void stop_at_exit() {
  if (getpid() == process && !is_in_call.exchange(true)) delete running;
}

/// The workers inherit a mask that leaves the program's signals to its own threads.
void start() {
  sigset_t all;
  sigset_t before;
  sigfillset(&all);
  pthread_sigmask(SIG_SETMASK, &all, &before);
  try {
    running = new Runtime({.alone = true});
    process = getpid();
    for (const std::string& warning : running->machine().warnings)
      std::fprintf(stderr, "starla: warning: %s\n", printable(warning).c_str());
    std::atexit(stop_at_exit);
  } catch (const std::exception& error) {
    std::fprintf(stderr, "starla: every call goes to the program's own LAPACK: %s\n", printable(error.what()).c_str());
  }
  pthread_sigmask(SIG_SETMASK, &before, nullptr);
}

void start_with_room(const Call& call) { require(call.integer(0) <= call.runtime().machine().host_budget); }

void dispatch(const Call& call) {
  static const std::map<std::string_view, void (*)(const Call&)> routines = {
      {"syev", syev},   {"heev", syev},
      {"syevd", syev},  {"heevd", syev},
      {"syevr", syevr}, {"heevr", syevr},
      {"syevx", syevx}, {"heevx", syevx},
      {"sygv", sygv},   {"hegv", sygv},
      {"sygvd", sygv},  {"hegvd", sygv},
      {"sygvx", sygvx}, {"hegvx", sygvx},
      {"gesvd", gesvd}, {"gesdd", gesdd},
      {"potrf", potrf}, {"potri", potri},
      {"posv", posv},   {"getrf", getrf},
      {"gesv", gesv},   {"start", start_with_room}};
  routines.at(call.stem())(call);
}

}  // namespace

const Runtime& Call::runtime() const {
  if (!std::exchange(has_tried_to_start, true)) start();
  require(running != nullptr && (call_.needs_gpu == 0 || running->machine().backend == starla::Backend::cuda));
  return *running;
}

Matrix Call::matrix(const ArrayView& array) const {
  return Matrix::borrow(runtime(), array, {.tile = core::Environment::number("STARLA_LAPACK_TILE")});
}

}  // namespace starla::lapack

int starla_lapack_take(const LapackCall* call) {
  using namespace starla::lapack;
  if (is_in_call.exchange(true)) return 0;  // the program is ending
  // The program may trap on floating-point exceptions, or report their flags.
  std::fenv_t before;
  std::feholdexcept(&before);
  std::fesetenv(FE_DFL_ENV);
  int taken = 1;
  try {
    dispatch(Call(*call));
  } catch (const std::exception&) {
    taken = 0;
  }
  std::fesetenv(&before);
  is_in_call = false;
  return taken;
}
