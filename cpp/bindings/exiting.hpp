// Letting Python exit while a daemon thread is in one of our calls.
#pragma once

namespace pgmkit::bindings {

// Call it once, as the module is loaded.
void watch_for_exit();

// Call it before taking the GIL. Once another thread has begun to end Python, it never returns.
void halt_if_python_is_ending();

}  // namespace pgmkit::bindings
