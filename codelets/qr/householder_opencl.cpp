#include "codelets/opencl/opencl.hpp"
#include "codelets/qr/householder.hpp"
#include "codelets/qr/reflector.hpp"

namespace starla::core {

template <class T> void leaf::householder(Opencl& device, const Panels<T>& panels) {
  constexpr Index widest = widest_leaf_panel<T>;
  constexpr Index most_groups = 256;  // each adds up the sums of all
  const auto [height, width] = panels.v.shape();
  const Index share = round_up(ceil_div(height, most_groups), widest);
  const Index groups = ceil_div(height, share);
  const Index at_once = std::max<Index>(4 * most_groups / groups, 1);
  const auto as_int = [](Index number) { return static_cast<int>(number); };

  for (Index k = 0; k < panels.count && panels.source.data != panels.v.data; ++k) {
    copy<T, T>(device, panels[k].source, panels[k].v, {.op = panels.op});
    set(device, panels[k].source);
  }
  for (Index first = 0; first < panels.count; first += at_once) {
    const Panels<T> p = panels[first];
    const Index count = std::min(at_once, p.count);
    Opencl::Workspace workspace(device);
    const View<T> sums[] = {workspace.take<T>(widest, count * (groups + 1)),
                            workspace.take<T>(widest, count * (groups + 1))};
    for (Index j = 0; j <= width; ++j) {
      device.launch<T>(
          "geqr2", {groups * widest, count},
          {strided(p.v), strided(p.t), strided(sums[j % 2]), strided(sums[1 - j % 2])},
          {as_int(height), as_int(width), as_int(share), as_int(p.v_stride), as_int(p.t_stride), as_int(j)},
          {Reflector<T>::tiny});
    }
    device.launch<T>("larft", {width, count},
                     {strided(p.v), strided(p.t), p.op == Op::none ? strided(p.r) : strided(p.r).transposed()},
                     {as_int(p.v_stride), as_int(p.t_stride), as_int(p.source_stride)});
  }
}

template void leaf::householder<float>(Opencl&, const Panels<float>&);
template void leaf::householder<double>(Opencl&, const Panels<double>&);

}  // namespace starla::core
