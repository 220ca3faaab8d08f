// The CPU bodies of the graph codelets that share their text with the CUDA ones.
#include "codelets/backend/vendor.hpp"
#include "codelets/partition/cut_sections.hpp"
#include "codelets/partition/gather_rows.hpp"
#include "codelets/partition/given_rows.hpp"
#include "codelets/partition/laplacian_product.hpp"
#include "codelets/partition/match.hpp"
#include "codelets/partition/number_pairs.hpp"
#include "codelets/partition/pair_singles.hpp"
#include "codelets/partition/refine.hpp"
#include "codelets/partition/sample_embedding.hpp"
#include "codelets/partition/sum_pairs.hpp"
#include "codelets/partition/weights.hpp"

namespace starla::core {
namespace {

Cpu host;

}  // namespace

void CopyRows::cpu(Out<int> pattern, Out<double> weights) const { run(host, pattern, weights); }

void SurveyRows::cpu(In<int> pattern, In<double> weights, Out<int> parents, Out<RowSurvey> found) const {
  run(host, {order, pattern, weights}, parents, found.data);
}

void UnitWeights::cpu(Out<double> weights) const { run(host, weights); }

void VertexTable::cpu(In<int> pattern, In<double> weights, In<double> given, Out<double> vertices) const {
  run(host, {narrow(vertices.rows), pattern, weights}, given, vertices);
}

void CountCut::cpu(In<int> pattern, In<double> weights, In<int> labels, Out<double> cut) const {
  run(host, {narrow(labels.rows), pattern, weights}, labels, cut.data);
}

void Match::cpu(In<int> pattern, In<double> weights, In<double> vertices, In<int> labels, Out<int> mates) const {
  run(host, {order, pattern, weights}, vertices, labels, mates);
}

void PairSingles::cpu(In<int> pattern, In<double> weights, In<double> vertices, In<int> labels, InOut<int> mates,
                      Out<Key> keys, Out<int> sorted) const {
  run(host, {order, pattern, weights}, vertices, labels, mates, keys, sorted);
}

void NumberPairs::cpu(InOut<int> mates, Out<int> coarse, Out<int> count) const { run(host, mates, coarse, count); }

template <class T> void GatherRows<T>::cpu(In<int> sources, In<T> from, Out<T> to) const {
  run(host, sources, from, to);
}

void SumPairs::cpu(In<int> mates, In<double> from, Out<double> to) const { run(host, mates, from, to); }

void LaplacianRows::cpu(In<int> pattern, In<double> weights, In<double> vertices, Out<double> rows) const {
  run(host, {narrow(rows.rows), pattern, weights}, vertices, rows);
}

void LaplacianProduct::cpu(In<int> pattern, In<double> weights, In<double> rows, In<double> x, InOut<double> y) const {
  run(host, {narrow(x.rows), pattern, weights}, rows, x, y);
}

void SampleEmbedding::cpu(In<int> pattern, In<double> weights, In<double> vertices, In<double> x,
                          Out<double> sample) const {
  run(host, {narrow(x.rows), pattern, weights}, vertices, x, sample);
}

void CutSections::cpu(In<double> plan, In<double> vertices, In<double> x, InOut<int> labels, InOut<int> starts,
                      Out<Key> keys, Out<int> sorted, Out<double> sums) const {
  run(host, plan, vertices, x, labels, starts, keys, sorted, sums);
}

void Refine::cpu(In<int> pattern, In<double> weights, In<double> vertices, InOut<int> labels, InOut<int> marks,
                 InOut<double> gains, InOut<double> ledger, InOut<RefinementState> state) const {
  run(host, {rules, {narrow(labels.rows), pattern, weights}, vertices, labels, marks, gains, ledger, state.data});
}

template void GatherRows<int>::cpu(In<int>, In<int>, Out<int>) const;
template void GatherRows<double>::cpu(In<int>, In<double>, Out<double>) const;

}  // namespace starla::core
