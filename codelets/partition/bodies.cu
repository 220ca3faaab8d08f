// The CUDA bodies of the graph codelets that share their text with the CPU ones.
#include "codelets/backend/vendor.hpp"
#include "codelets/partition/cut_sections.hpp"
#include "codelets/partition/gather_rows.hpp"
#include "codelets/partition/given_rows.hpp"
#include "codelets/partition/laplacian_product.hpp"
#include "codelets/partition/match.hpp"
#include "codelets/partition/number_pairs.hpp"
#include "codelets/partition/pair_singles.hpp"
#include "codelets/partition/parallel.cuh"
#include "codelets/partition/refine.hpp"
#include "codelets/partition/sample_embedding.hpp"
#include "codelets/partition/sum_pairs.hpp"
#include "codelets/partition/weights.hpp"

namespace starla::core {

void CopyRows::cuda(Gpu& device, Out<int> pattern, Out<double> weights) const { run(device, pattern, weights); }

void SurveyRows::cuda(Gpu& gpu, In<int> pattern, In<double> weights, Out<int> parents, Out<RowSurvey> found) const {
  run(gpu, {order, pattern, weights}, parents, found.data);
}

void UnitWeights::cuda(Gpu& gpu, Out<double> weights) const { run(gpu, weights); }

void VertexTable::cuda(Gpu& gpu, In<int> pattern, In<double> weights, In<double> given, Out<double> vertices) const {
  run(gpu, {narrow(vertices.rows), pattern, weights}, given, vertices);
}

void CountCut::cuda(Gpu& gpu, In<int> pattern, In<double> weights, In<int> labels, Out<double> cut) const {
  run(gpu, {narrow(labels.rows), pattern, weights}, labels, cut.data);
}

void Match::cuda(Gpu& gpu, In<int> pattern, In<double> weights, In<double> vertices, In<int> labels,
                 Out<int> mates) const {
  run(gpu, {order, pattern, weights}, vertices, labels, mates);
}

void PairSingles::cuda(Gpu& gpu, In<int> pattern, In<double> weights, In<double> vertices, In<int> labels,
                       InOut<int> mates, Out<Key> keys, Out<int> sorted) const {
  run(gpu, {order, pattern, weights}, vertices, labels, mates, keys, sorted);
}

void NumberPairs::cuda(Gpu& gpu, InOut<int> mates, Out<int> coarse, Out<int> count) const {
  run(gpu, mates, coarse, count);
}

template <class T> void GatherRows<T>::cuda(Gpu& gpu, In<int> sources, In<T> from, Out<T> to) const {
  run(gpu, sources, from, to);
}

void SumPairs::cuda(Gpu& gpu, In<int> mates, In<double> from, Out<double> to) const { run(gpu, mates, from, to); }

void LaplacianRows::cuda(Gpu& gpu, In<int> pattern, In<double> weights, In<double> vertices, Out<double> rows) const {
  run(gpu, {narrow(rows.rows), pattern, weights}, vertices, rows);
}

void LaplacianProduct::cuda(Gpu& gpu, In<int> pattern, In<double> weights, In<double> rows, In<double> x,
                            InOut<double> y) const {
  run(gpu, {narrow(x.rows), pattern, weights}, rows, x, y);
}

void SampleEmbedding::cuda(Gpu& gpu, In<int> pattern, In<double> weights, In<double> vertices, In<double> x,
                           Out<double> sample) const {
  run(gpu, {narrow(x.rows), pattern, weights}, vertices, x, sample);
}

void CutSections::cuda(Gpu& gpu, In<double> plan, In<double> vertices, In<double> x, InOut<int> labels,
                       InOut<int> starts, Out<Key> keys, Out<int> sorted, Out<double> sums) const {
  run(gpu, plan, vertices, x, labels, starts, keys, sorted, sums);
}

void Refine::cuda(Gpu& gpu, In<int> pattern, In<double> weights, In<double> vertices, InOut<int> labels,
                  InOut<int> marks, InOut<double> gains, InOut<double> ledger, InOut<RefinementState> state) const {
  run(gpu, {rules, {narrow(labels.rows), pattern, weights}, vertices, labels, marks, gains, ledger, state.data});
}

template void GatherRows<int>::cuda(Gpu&, In<int>, In<int>, Out<int>) const;
template void GatherRows<double>::cuda(Gpu&, In<int>, In<double>, Out<double>) const;

}  // namespace starla::core
