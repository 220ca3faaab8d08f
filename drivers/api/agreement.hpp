// Each rank fills its own tiles from the caller's data, so ranks with different data would get a mixture. Not
// installed.
#pragma once

#include "drivers/api/validation.hpp"
#include "drivers/io/checksum.hpp"

namespace starla::detail {

/// Throws on every rank unless all have the same array, sparse source or bytes.
template <class Data> void require_same(const Internals::Owner& runtime, const Data& data, const std::string& name) {
  if (runtime->ranks().count() == 1) return;
  call(runtime, [&] {
    io::Checksum own = 0;
    core::job().on_every_rank([&] { own = io::checksum_of(data); });
    const std::vector<io::Checksum> all = runtime->ranks().gather(std::vector{own});
    const auto other = std::ranges::find_if(all, [&](io::Checksum sum) { return sum != all.front(); });
    require(other == all.end(), "{} differs between ranks 0 and {}, which work together and need the same", name,
            other - all.begin());
  });
}

}  // namespace starla::detail
