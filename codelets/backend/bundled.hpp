#pragma once

#include <dlfcn.h>

#include <string_view>

namespace starla::core {

/// Whether a function is in a library that a self-contained wheel has brought, and that nothing else in the process
/// uses.
template <class Function> bool is_bundled(Function* function) {
  Dl_info library{};
  return dladdr(reinterpret_cast<void*>(function), &library) != 0 &&
         std::string_view(library.dli_fname).find("/starla.libs/") != std::string_view::npos;
}

}  // namespace starla::core
