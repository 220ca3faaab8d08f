#include "drivers/cli/checkpoint.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>
#include <fnmatch.h>
#include <unistd.h>

#include <deque>
#include <future>
#include <regex>

#include "drivers/cli/run.hpp"
#include "drivers/io/output_file.hpp"

namespace starla::cli {
namespace {

struct Selection {
  std::string path, pattern;
};

/// A file with no pattern stands for all of its matrices.
std::optional<Selection> selection_in(const std::string& input) {
  std::smatch end;
  if (!std::regex_search(input, end, std::regex(R"(\.safetensors(:|$))", std::regex::icase))) return std::nullopt;
  return Selection{input.substr(0, end.position(1)), end.length(1) > 0 ? end.suffix().str() : "*"};
}

struct Layer {
  std::string name;
  std::int64_t rows, cols, rank;
  Precision precision;  ///< of U and Vᴴ
};

std::optional<Precision> precision_of_type(const std::string& type) {
  if (type == "F32" || type == "F16" || type == "BF16") return Precision::f32;
  return type == "F64" ? std::optional(Precision::f64) : (type == "C64" ? std::optional(Precision::c64) : std::nullopt);
}

/// A name that exists is taken as it is, even if it holds a wildcard.
std::vector<Layer> select_layers(const Checkpoint& file, const Selection& selection, const Arguments& arguments,
                                 std::optional<std::int64_t> rank, std::vector<std::string>& warnings) {
  constexpr std::size_t most_shown = 12;
  const bool is_name = std::ranges::count(file.tensors, selection.pattern, &StoredArray::name) > 0;
  std::vector<Layer> layers;
  std::vector<std::string> all, skipped, small;
  const auto listed = [&](std::vector<std::string> names) {
    const std::size_t count = names.size();
    names.resize(std::min(count, most_shown));
    for (std::string& name : names) name = name.substr(0, 300);
    if (count > most_shown) names.push_back(fmt::format("and {} more", count - most_shown));
    return names.empty() ? "none" : fmt::format("{}", fmt::join(names, ", "));
  };
  for (const auto& [name, type, shape] : file.tensors) {
    const bool fits = is_name ? name == selection.pattern : fnmatch(selection.pattern.c_str(), name.c_str(), 0) == 0;
    const std::optional<Precision> own = precision_of_type(type);
    const bool is_matrix = shape.size() == 2 && shape[0] > 0 && shape[1] > 0 && own;
    if (is_matrix) all.push_back(name);
    if (fits && !is_matrix && shape.size() > 1) skipped.push_back(name);
    if (!fits || !is_matrix) continue;
    const std::int64_t order = std::min(shape[0], shape[1]);
    if (rank > order) small.push_back(name);
    layers.push_back({name, shape[0], shape[1], std::min(rank.value_or(order), order),
                      working_precision(arguments.matrix.precision.value_or(*own))});
    if (layers.back().precision == Precision::c128) refuse("a .safetensors file cannot hold factors in c128");
  }
  if (layers.empty())
    refuse(fmt::format("{}: no matrix fits {}; its matrices are {}", selection.path, selection.pattern, listed(all)));
  if (!skipped.empty()) warnings.push_back("these are no matrices of floating-point numbers: " + listed(skipped));
  if (!small.empty())
    warnings.push_back("these are smaller than the rank, and keep all of their triplets: " + listed(small));
  return layers;
}

std::int64_t entry_bytes(Precision precision) { return precision == Precision::f32 ? 4 : 8; }
Precision values_precision(const Layer& layer) {
  return layer.precision == Precision::f64 ? Precision::f64 : Precision::f32;
}

/// What precedes the tensors, which follow each other as U, the values and Vᴴ of each layer.
std::string header_for(const std::vector<Layer>& layers) {
  nlohmann::json header = {{"__metadata__", {{"format", "pt"}}}};
  std::int64_t end = 0;
  const auto add = [&](const std::string& name, Precision precision, const std::vector<std::int64_t>& shape) {
    const std::int64_t start = end;
    end += shape[0] * (shape.size() > 1 ? shape[1] : 1) * entry_bytes(precision);
    const char* const type = precision == Precision::f32 ? "F32" : (precision == Precision::f64 ? "F64" : "C64");
    header[name] = {{"dtype", type}, {"shape", shape}, {"data_offsets", {start, end}}};
  };
  for (const Layer& layer : layers) {
    add(layer.name + ".u", layer.precision, {layer.rows, layer.rank});
    add(layer.name + ".s", values_precision(layer), {layer.rank});
    add(layer.name + ".vt", layer.precision, {layer.rank, layer.cols});
  }
  std::string text = header.dump();
  text.resize((text.size() + 7) / 8 * 8, ' ');
  const std::uint64_t length = text.size();
  return std::string(reinterpret_cast<const char*>(&length), sizeof length) + text;
}

void append_by_rows(const Matrix& matrix, std::string& bytes) {
  // Memory from the allocator is aligned for any entries, and a place within `bytes` may not be.
  std::vector<char> own(matrix.rows() * matrix.cols() * entry_bytes(matrix.precision()));
  matrix.copy_to({own.data(), matrix.precision(), matrix.rows(), matrix.cols(), matrix.cols(), 1});
  bytes.append(own.data(), own.size());
}

struct FactoredLayer {
  Svd svd;
  std::string bytes;  ///< of its tensors
};

FactoredLayer factor_layer(const Runtime& runtime, const Checkpoint& file, const Layer& layer, SvdOptions how,
                           const Arguments& arguments, const Options& options) {
  if (how.rank) how.rank = layer.rank;
  FactoredLayer result{svd(file.matrix(layer.name, {layer.precision, arguments.matrix.tile}), how, options)};
  const auto fail = [&](const char* cause) { throw Error(Error::Kind::numerical, layer.name + ": " + cause); };
  if (!result.svd.converged) fail("not all singular triplets converged; raise --tol or --max-passes");
  if (result.svd.report.check && !result.svd.report.check->passed()) fail("the check failed");
  if (!how.vectors) return result;
  const std::vector<double>& values = result.svd.values;
  if (values_precision(layer) == Precision::f32 && values.front() > std::numeric_limits<float>::max())
    fail("the largest singular value overflows f32; add --precision f64");
  append_by_rows(*std::exchange(result.svd.u, {}), result.bytes);
  append_by_rows(Matrix::copy_of(runtime, values.data(), layer.rank, 1, {values_precision(layer)}), result.bytes);
  append_by_rows(*std::exchange(result.svd.vt, {}), result.bytes);
  return result;
}

/// A line for each layer on a terminal, and for a log one every few seconds.
class LayerProgress {
 public:
  void show(std::size_t done, const std::vector<Layer>& layers) {
    const auto now = std::chrono::steady_clock::now();
    if (isatty(STDERR_FILENO) == 0 && now - last_ < std::chrono::seconds(5)) return;
    last_ = now;
    fmt::print(stderr, "svd: {} of {}: {}\n", done, layers.size(), printable(layers[done - 1].name));
  }

 private:
  std::chrono::steady_clock::time_point last_ = std::chrono::steady_clock::now();
};

struct Outcome {
  void add(const Layer& layer, const Svd& svd) {
    const Report& own = svd.report;
    matrices.push_back({{"name", layer.name},
                        {"shape", {layer.rows, layer.cols}},
                        {"method", own.method},
                        {"singular_values", svd.values}});
    if (("," + report.method + ",").find("," + own.method + ",") == std::string::npos)
      report.method += (report.method.empty() ? "" : ",") + own.method;
    report.add_costs(own);
    if (own.check && !(report.check && report.check->ratio >= own.check->ratio)) report.check = own.check;
    for (const std::string& warning : own.warnings) report.warnings.push_back(layer.name + ": " + warning);
  }

  Report report;
  Json matrices = Json::array();
  std::unique_ptr<io::OutputFile> file;
  std::exception_ptr failed_write;
};

}  // namespace

bool has_pattern(const std::string& input) {
  const std::optional<Selection> selection = selection_in(input);
  return selection && selection->path != input && selection->pattern.find_first_of("*?[") != std::string::npos;
}

void factor_checkpoint(const Arguments& arguments, SvdOptions how, const std::string& out_factors) {
  const std::optional<Selection> selection = selection_in(arguments.inputs.front());
  if (!selection) refuse("--out-factors is for the matrices of a checkpoint, as FILE.safetensors:PATTERN");
  how.vectors = !out_factors.empty();
  if (how.vectors && !out_factors.ends_with(".safetensors"))
    refuse(out_factors + ": the factors need a .safetensors file");
  if (how.vectors && io::resolved_path(out_factors) == io::resolved_path(selection->path))
    refuse(out_factors + ": the factors would replace the checkpoint");
  Arguments own = arguments;
  own.inputs.clear();
  own.quiet = true;
  Run run(own);
  const Runtime& runtime = run.runtime();
  const Checkpoint file(runtime, selection->path);
  std::vector<std::string> warnings;
  const std::vector<Layer> layers = select_layers(file, *selection, arguments, how.rank, warnings);
  // Some layers are read while others are factored and this thread writes. Ranks and traces need one call at a time.
  const bool takes_turns = runtime.ranks() > 1 || !arguments.runtime.trace.empty();
  const std::size_t at_once = takes_turns ? 1 : 4;

  const Outcome outcome = run.compute([&](const Options& options) {
    const auto start = std::chrono::steady_clock::now();
    Outcome all{{.warnings = warnings}};
    if (how.vectors && runtime.rank() == 0) all.file = std::make_unique<io::OutputFile>(out_factors, false);
    const auto write = [&](const std::string& bytes) {
      try {
        if (all.file && !all.failed_write) all.file->write(bytes);
      } catch (...) {
        if (runtime.ranks() == 1) throw;
        all.failed_write = std::current_exception();  // the other ranks would wait for this one
      }
    };
    write(header_for(layers));
    LayerProgress progress;
    std::deque<std::future<FactoredLayer>> pending;
    for (std::size_t done = 0; done < layers.size(); pending.pop_front()) {
      while (pending.size() < at_once && done + pending.size() < layers.size()) {
        pending.push_back(std::async(takes_turns ? std::launch::deferred : std::launch::async, factor_layer,
                                     std::cref(runtime), std::cref(file), std::cref(layers[done + pending.size()]), how,
                                     std::cref(arguments), options));
      }
      const FactoredLayer result = pending.front().get();
      write(result.bytes);
      all.add(layers[done++], result.svd);
      if (!arguments.quiet && runtime.rank() == 0) progress.show(done, layers);
    }
    all.report.seconds = std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count();
    return all;
  });
  if (outcome.failed_write) std::rethrow_exception(outcome.failed_write);
  if (outcome.file) outcome.file->commit();
  Json keys = {{"shape", {layers[0].rows, layers[0].cols}},
               {"precision", enum_name(layers[0].precision)},
               {"count", layers.size()}};
  if (arguments.json) keys["matrices"] = outcome.matrices;
  run.finish(keys);
}

}  // namespace starla::cli
