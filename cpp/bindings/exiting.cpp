#include "bindings/exiting.hpp"

#include <pybind11/pybind11.h>
#include <unistd.h>
#include <unwind.h>

#include <atomic>

namespace pgmkit::bindings {
namespace {

std::atomic<unsigned long> exiting_thread = 0;

[[noreturn]] void halt() {
  for (;;) pause();
}

}  // namespace

void watch_for_exit() {
  const pybind11::cpp_function note([] { exiting_thread = PyThread_get_thread_ident(); });
  pybind11::module_::import("atexit").attr("register")(note);
}

void halt_if_python_is_ending() {
  if (!Py_IsInitialized() && exiting_thread != PyThread_get_thread_ident()) halt();
}

// Before 3.14, an exiting Python ends any thread that asks for the GIL with pthread_exit, which on
// Linux unwinds the stack. That aborts in a destructor, and drops references without the GIL.
// The linker's --wrap sends all unwinding of our frames here, where such a thread halts instead,
// as it does in 3.14.
#ifdef PGMKIT_WRAPS_UNWINDER
using Personality = _Unwind_Reason_Code(int, _Unwind_Action, _Unwind_Exception_Class,
                                        _Unwind_Exception*, _Unwind_Context*);
extern "C" Personality __real___gxx_personality_v0;

extern "C" _Unwind_Reason_Code __wrap___gxx_personality_v0(int version, _Unwind_Action actions,
                                                           _Unwind_Exception_Class kind,
                                                           _Unwind_Exception* exception,
                                                           _Unwind_Context* context) {
  if (actions & _UA_FORCE_UNWIND) halt();
  return __real___gxx_personality_v0(version, actions, kind, exception, context);
}
#endif

}  // namespace pgmkit::bindings
