#include "drivers/python/session.hpp"

#include <unistd.h>

#include <algorithm>
#include <map>
#include <shared_mutex>

#include "drivers/python/call_thread.hpp"

namespace starla::python {
namespace {

using namespace std::chrono_literals;

thread_local bool is_in_task = false, is_in_work = false;

/// Releases the GIL. Python ends a daemon thread that asks for it back during the exit, by unwinding its stack, which
/// destructors turn into an abort. Such a thread sleeps instead.
class WithoutGil {
 public:
  WithoutGil() = default;
  WithoutGil(const WithoutGil&) = delete;
  WithoutGil& operator=(const WithoutGil&) = delete;
  ~WithoutGil() {
    try {
      PyEval_RestoreThread(state_);
    } catch (...) {
      for (;;) pause();
    }
  }

 private:
  PyThreadState* state_ = PyEval_SaveThread();
};

class Session {
 public:
  /// It is never destroyed, so neither an exit nor a fork has to wait for its threads.
  static Session& get() {
    static Session& session = *new Session;
    return session;
  }

  bool is_forked() const { return process != 0 && process != getpid(); }

  /// Frees the values that Python has dropped, so that the work has their memory.
  void execute(const std::function<void()>& work) {
    is_in_work = true;
    const std::unique_ptr<bool, void (*)(bool*)> end(&is_in_work, [](bool* flag) { *flag = false; });
    free_dropped();
    work();
  }

  std::uint64_t hold(Held::Value value) {
    const std::scoped_lock lock(mutex_);
    values_.emplace(++last_key_, std::move(value));
    return last_key_;
  }

  Held::Value& held(std::uint64_t key) {
    const std::scoped_lock lock(mutex_);
    const auto found = values_.find(key);
    if (found == values_.end())
      throw Error(Error::Kind::input, "this operator was made before close() or configure(), which freed it");
    return found->second;
  }

  void drop(std::uint64_t key) {
    const std::scoped_lock lock(mutex_);
    dropped_.insert(values_.extract(key));
  }

  /// Frees what has been dropped now, and not at the next call.
  std::future<void> free_soon() {
    const std::scoped_lock lock(mutex_);
    if (!janitor_) janitor_ = CallThread::borrow();
    const auto work = [this] {
      const std::shared_lock beside_others(calls);
      execute([] {});
    };
    return (*janitor_)->queue(work, false);
  }

  void set_interrupted(bool interrupted, std::optional<std::thread::id> thread = {}) {
    const std::scoped_lock lock(mutex_);
    if (runtime_) runtime_->set_interrupted(interrupted, thread);
  }

  /// Keeps what a product has raised for the call of this thread, or without an exception takes it.
  std::exception_ptr exchange_raised(std::thread::id thread, const std::exception_ptr& raised) {
    const std::scoped_lock lock(mutex_);
    return std::exchange(raised_[thread], raised);
  }

  const Runtime& runtime() {
    if (is_running) return *runtime_;
    const std::scoped_lock lock(starting_);
    options.home_gpu = home_gpu;
    if (!is_running) replace_runtime(Runtime(options));
    return *runtime_;
  }

  /// No other call may be under way.
  void stop() {
    std::unique_lock lock(mutex_);
    dropped_.merge(values_);
    lock.unlock();
    free_dropped();
    replace_runtime(std::nullopt);
  }

  /// Calls share this lock, and those that run alone own it. They pass the turnstile first, so that none starves.
  std::shared_timed_mutex calls;
  std::timed_mutex turnstile;
  std::atomic<int> long_calls = 0, home_gpu = 0;
  std::atomic<pid_t> process = 0;
  std::atomic<bool> is_running = false, has_gpu = false, has_peers = false;
  std::atomic<std::thread::id> exiting;  ///< the thread that is ending the program, if one is
  std::string trace_failure;
  RuntimeOptions options{.alone = true};

 private:
  void free_dropped() {
    const std::scoped_lock freeing(freeing_);
    std::unique_lock lock(mutex_);
    const auto values = std::exchange(dropped_, {});
    lock.unlock();
  }

  void replace_runtime(std::optional<Runtime> next) {
    const std::scoped_lock lock(mutex_);
    runtime_.swap(next);
    has_gpu = runtime_ && !runtime_->machine().gpus.empty();
    has_peers = runtime_ && runtime_->ranks() > 1;
    is_running = runtime_.has_value();
  }

  std::mutex mutex_, starting_, freeing_;
  std::optional<Runtime> runtime_;
  std::map<std::uint64_t, Held::Value> values_, dropped_;
  std::uint64_t last_key_ = 0;
  std::map<std::thread::id, std::exception_ptr> raised_;
  std::optional<CallThread::Loan> janitor_;
};

/// Repeats `wait` without the GIL until it succeeds, or a signal handler raises.
template <class F> std::optional<nb::python_error> wait_for(F wait) {
  while (!(WithoutGil(), wait())) {
    if (PyErr_CheckSignals() != 0) return nb::python_error();
  }
  return std::nullopt;
}

/// A daemon thread must not start work during the exit. SystemExit ends it without a word.
void end_thread_if_exiting() {
  const std::thread::id exiting = Session::get().exiting;
  if (exiting == std::thread::id() || exiting == std::this_thread::get_id()) return;
  PyErr_SetNone(PyExc_SystemExit);
  throw nb::python_error();
}

/// Whether the caller's own thread can do brief work. It might wait for a long call, out of the reach of Ctrl-C, and it
/// could not get its current GPU back without a context there.
bool can_stay_on_this_thread(Session& session) {
  return session.is_running && session.long_calls == 0 &&
         !(session.has_gpu && session.runtime().has_yet_to_start(Runtime::current_gpu()));
}

void run_on_this_thread(Session& session, const std::function<void()>& work) try {
  const WithoutGil unlocked;
  session.execute(work);
} catch (...) {
  end_thread_if_exiting();
  throw;
}

void run_on_another_thread(Session& session, const std::function<void()>& work) {
  if (!session.is_running) session.home_gpu = Runtime::current_gpu();
  const CallThread::Loan thread = CallThread::borrow();
  session.process = getpid();
  const bool may_poll = session.has_gpu && session.long_calls <= 1;
  std::future<void> done = thread->queue([&] { session.execute(work); }, may_poll);
  int polls_left = may_poll ? 4 : 0;
  const auto is_done = [&] {
    const auto is_done_within = [&](auto time) { return done.wait_for(time) == std::future_status::ready; };
    return polls_left-- > 0 ? poll(50ms, [&] { return is_done_within(0ms); }) : is_done_within(50ms);
  };
  auto signal = wait_for(is_done);
  if (signal) {
    const WithoutGil unlocked;
    do session.set_interrupted(true, thread->id());  // again, in case the runtime was still starting
    while (!is_done());
    session.set_interrupted(false, thread->id());
  }
  const std::exception_ptr raised = session.exchange_raised(thread->id(), nullptr);
  end_thread_if_exiting();
  if (signal) throw std::move(*signal);
  if (raised) std::rethrow_exception(raised);
  done.get();
}

template <class Lock> void run_under(Lock turn, const std::function<void()>& work, Length length) {
  Session& session = Session::get();
  if (is_in_task) throw std::runtime_error("an operator's product cannot call Starla");
  if (session.is_forked()) {
    throw std::runtime_error(
        "Starla was in use before this process was forked, and its threads were left behind; start processes with "
        "multiprocessing's 'spawn' method, or fork before the first call");
  }
  {
    std::unique_lock turnstile(session.turnstile, std::defer_lock);
    const auto takes_turn = [&] { return (turnstile || turnstile.try_lock_for(50ms)) && turn.try_lock_for(50ms); };
    const bool is_free = turnstile.try_lock() && turn.try_lock();
    if (auto signal = is_free ? std::nullopt : wait_for(takes_turn)) throw std::move(*signal);
  }
  end_thread_if_exiting();
  if (length == Length::brief)
    return (can_stay_on_this_thread(session) ? run_on_this_thread : run_on_another_thread)(session, work);
  ++session.long_calls;
  const std::unique_ptr<Session, void (*)(Session*)> end(&session, [](Session* own) { --own->long_calls; });
  run_on_another_thread(session, work);
}

void run_alone(const std::function<void()>& work, Length length) {
  run_under(std::unique_lock(Session::get().calls, std::defer_lock), work, length);
}

}  // namespace

void run(const std::function<void()>& work, Length length) {
  if (Session::get().has_peers) return run_alone(work, length);
  run_under(std::shared_lock(Session::get().calls, std::defer_lock), work, length);
}

void close(const std::optional<RuntimeOptions>& options) {
  const auto work = [&] {
    Session& session = Session::get();
    session.stop();
    if (options) session.options = *options;
    session.options.on_trace_failure = [&session](const std::string& cause) { session.trace_failure = cause; };
    if (!session.trace_failure.empty()) throw Error(Error::Kind::resources, std::exchange(session.trace_failure, ""));
  };
  run_alone(work, Length::any);
}

void close_at_exit() {
  Session& session = Session::get();
  if (session.is_forked()) return;
  session.exiting = std::this_thread::get_id();
  {
    const WithoutGil unlocked;
    for (std::unique_lock turn(session.calls, std::defer_lock); !turn.try_lock_for(10ms);)
      session.set_interrupted(true);
    session.set_interrupted(false);
  }
  if (is_running()) close(std::nullopt);
}

bool is_running() { return Session::get().is_running && !Session::get().is_forked(); }

const Runtime& runtime() { return Session::get().runtime(); }

void call_back(const std::function<void()>& work) {
  const nb::gil_scoped_acquire locked;
  is_in_task = true;
  bool has_raised = false;
  try {
    work();
  } catch (...) {
    has_raised = true;
    Session::get().exchange_raised(Runtime::calling_thread(), std::current_exception());
  }
  is_in_task = false;
  if (has_raised) throw std::runtime_error("the operator's product failed");
}

Held::Held(Value value, std::optional<Length> length) {
  std::visit(
      [&](const auto& a) { std::tie(shape_, precision_) = std::pair(std::pair(a.rows(), a.cols()), a.precision()); },
      value);
  is_matrix_ = std::holds_alternative<Matrix>(value);
  length_ = length.value_or(is_matrix_ ? length_for(shape_.first, shape_.second) : Length::any);
  key_ = Session::get().hold(std::move(value));
}

Held::Held(Held&& other) noexcept
    : key_(std::exchange(other.key_, 0)),
      array_(std::move(other.array_)),
      shape_(std::move(other.shape_)),
      precision_(other.precision_),
      is_matrix_(other.is_matrix_),
      length_(other.length_) {}

Held::~Held() {
  Session& session = Session::get();
  if (key_ == 0 || session.is_forked()) return;
  session.drop(key_);
  // A small one can wait for the next call.
  if (length_ == Length::brief && length_for(shape_.first, shape_.second) == Length::brief) return;
  const bool is_awaited =
      session.has_gpu && !is_in_work && !is_in_task && length_for(shape_.first, shape_.second, true) == Length::any;
  try {
    const std::future<void> freed = session.free_soon();
    if (is_awaited) freed.wait_for(1s);  // the caller may want its GPU memory next
  } catch (const Error&) {
    return;  // without a thread for it, the next call frees it
  }
}

Matrix Held::take() const {
  Matrix matrix = std::move(std::get<Matrix>(value()));
  Session::get().drop(std::exchange(key_, 0));
  return matrix;
}

Held::Value& Held::value() const { return Session::get().held(key_); }

}  // namespace starla::python
