#include "drivers/c/session.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <cfenv>
#include <cmath>
#include <mutex>

namespace starla::c_api {
namespace {

std::mutex session_lock;
/// It is never destroyed, since a program may end without starla_stop, after CUDA and MPI have ended.
std::shared_ptr<const Session>& current_session() {
  static auto& session = *new std::shared_ptr<const Session>();
  return session;
}

thread_local std::string last_message;
thread_local std::optional<starla_report> last_report;

starla_status fail(const char* routine, const char* cause, starla_status status) noexcept try {
  last_message = fmt::format("{}: {}", routine, cause);
  return status;
} catch (const std::bad_alloc&) {
  last_message.clear();
  return status;
}

/// The caller may trap on floating-point exceptions, or report their flags, and new workers would inherit its traps.
class DefaultFloatingPoint {
 public:
  DefaultFloatingPoint() {
    std::feholdexcept(&before_);
    std::fesetenv(FE_DFL_ENV);
  }
  DefaultFloatingPoint(const DefaultFloatingPoint&) = delete;
  DefaultFloatingPoint& operator=(const DefaultFloatingPoint&) = delete;
  ~DefaultFloatingPoint() { std::fesetenv(&before_); }

 private:
  std::fenv_t before_{};
};

template <class F> starla_status status_of(const char* routine, F work) noexcept try {
  const DefaultFloatingPoint environment;
  last_message.clear();
  work();
  return STARLA_SUCCESS;
} catch (const Error& error) {
  return fail(routine, error.what(), static_cast<starla_status>(error.kind()));
} catch (const std::bad_alloc&) {
  return fail(routine, "out of host memory", STARLA_RESOURCE_ERROR);
} catch (const std::exception& error) {
  return fail(routine, error.what(), STARLA_RESOURCE_ERROR);
}

template <class T> std::optional<T> unless_negative(T number) {
  return number >= 0 ? std::optional(number) : std::nullopt;
}

}  // namespace

void demand(bool condition, const std::string& message) {
  if (!condition) throw Error(Error::Kind::input, message);
}

void Session::accept(const Report& report) const {
  if (report.check && !report.check->passed())
    throw Error(Error::Kind::numerical,
                fmt::format("the check has failed, with the ratio {:.3g}", report.check->ratio));
  last_message = fmt::format("{}", fmt::join(report.warnings, "\n"));
  last_report = {report.seconds, report.check ? report.check->ratio : NAN, report.cpu_tasks,
                 report.cuda_tasks + report.opencl_tasks};
}

void Session::deliver(const MatrixResult& result, const Output& output) const {
  accept(result.report);
  output.write(result.matrix);
}

starla_status serve(const char* routine, std::initializer_list<double> arguments,
                    const std::function<void(const Session&)>& body) noexcept {
  return status_of(routine, [&] {
    const std::shared_ptr<const Session> session = (std::lock_guard(session_lock), current_session());
    demand(session != nullptr, "Starla is not running; call starla_start first");
    std::exception_ptr failure;
    try {
      session->runtime.begin_together(fmt::format("{}({})", routine, fmt::join(arguments, ", ")));
      body(*session);
    } catch (...) {
      failure = std::current_exception();
    }
    session->runtime.end_together(failure);
    if (failure) std::rethrow_exception(failure);
  });
}

}  // namespace starla::c_api

const char* starla_message(void) { return starla::c_api::last_message.c_str(); }

starla_settings starla_default_settings(void) { return {-1, -1, -1, -1, -1, 0, 0, 0}; }

starla_status starla_start(const starla_settings* settings) {
  using namespace starla::c_api;
  return status_of(__func__, [&] {
    const starla_settings given = settings != nullptr ? *settings : starla_default_settings();
    const std::lock_guard lock(session_lock);
    demand(current_session() == nullptr, "Starla is running already");
    demand(given.tile != 0, "the tile size is 0; begin with starla_default_settings()");
    const starla::Runtime runtime(
        {.cpus = unless_negative(given.cpus),
         .gpus = unless_negative(given.gpus),
         .gpu_memory = unless_negative(given.gpu_memory),
         .host_memory = unless_negative(given.host_memory),
         .communicator = given.uses_communicator != 0 ? std::optional(given.communicator) : std::nullopt,
         .alone = given.uses_communicator == 0});
    last_message = fmt::format("{}", fmt::join(runtime.machine().warnings, "\n"));
    current_session() =
        std::make_shared<Session>(Session{runtime, unless_negative(given.tile), {.check = given.checks != 0}});
  });
}

starla_status starla_stop(void) {
  using namespace starla::c_api;
  return status_of(__func__, [] {
    const std::lock_guard lock(session_lock);
    current_session().reset();
  });
}

starla_status starla_last_report(starla_report* report) {
  using namespace starla::c_api;
  if (report == nullptr) return fail(__func__, "the report is NULL", STARLA_INPUT_ERROR);
  if (!last_report) return fail(__func__, "no routine has succeeded on this thread", STARLA_INPUT_ERROR);
  *report = *last_report;
  return STARLA_SUCCESS;
}
