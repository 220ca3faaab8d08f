#include "drivers/hdf5/module.hpp"

#include <hdf5.h>

#include <algorithm>
#include <array>
#include <filesystem>
#include <mutex>

#include "starla/names.hpp"

namespace starla::hdf5 {
namespace {

std::recursive_mutex library_lock;

/// Most builds of HDF5 are not thread-safe, and all of them print their errors. This stops both while it lives.
class Turn {
 public:
  Turn() : lock_(library_lock) {
    H5Eget_auto2(H5E_DEFAULT, &printer_, &printer_data_);
    H5Eset_auto2(H5E_DEFAULT, nullptr, nullptr);
  }
  Turn(const Turn&) = delete;
  Turn& operator=(const Turn&) = delete;
  ~Turn() { H5Eset_auto2(H5E_DEFAULT, printer_, printer_data_); }

 private:
  std::lock_guard<std::recursive_mutex> lock_;
  H5E_auto2_t printer_ = nullptr;
  void* printer_data_ = nullptr;
};

[[noreturn]] void refuse(const std::string& cause) { throw Error(Error::Kind::input, cause); }

/// Gives the result of a call, or throws with the innermost cause that HDF5 has recorded.
template <class Result> Result checked(Result result, const char* action, Error::Kind kind = Error::Kind::input) {
  if (result >= 0) return result;
  std::string cause;
  const auto take_first = [](unsigned, const H5E_error2_t* error, void* text) {
    // The search for a filter's plugin only says where it has looked. The error above it names the filter.
    if (error->maj_num == H5E_PLUGIN || error->desc == nullptr) return 0;
    *static_cast<std::string*>(text) = error->desc;
    return 1;
  };
  H5Ewalk2(H5E_DEFAULT, H5E_WALK_UPWARD, take_first, &cause);
  std::ranges::replace(cause, '\n', ' ');
  throw Error(kind, std::string("HDF5 cannot ") + action + ": " + cause);
}

/// An identifier of any kind, which is closed with its last copy.
class Handle {
 public:
  Handle(hid_t id, const char* action)
      : id_(checked(id, action)), owner_(nullptr, [id](void*) { Turn(), H5Idec_ref(id); }) {}
  operator hid_t() const { return id_; }

 private:
  hid_t id_;
  std::shared_ptr<void> owner_;
};

/// HDF5 has no complex type of its own before its version 2, so programs store a compound of two floats.
using PartNames = std::array<std::string, 2>;

std::optional<PartNames> part_names_of(hid_t type) {
  if (H5Tget_class(type) != H5T_COMPOUND || H5Tget_nmembers(type) != 2) return std::nullopt;
  const PartNames usual[] = {{"r", "i"}, {"re", "im"}, {"real", "imag"}, {"Re", "Im"}, {"Real", "Imag"}};
  for (const PartNames& names : usual) {
    const auto is_float = [&](const std::string& name) {
      const int member = H5Tget_member_index(type, name.c_str());
      return member >= 0 && H5Tget_member_class(type, member) == H5T_FLOAT;
    };
    if (std::ranges::all_of(names, is_float)) return names;
  }
  return std::nullopt;
}

/// Nothing for entries that are not numbers.
std::optional<Precision> precision_of_type(hid_t type) {
  const H5T_class_t kind = H5Tget_class(type);
  if (kind == H5T_INTEGER || kind == H5T_ENUM) return Precision::f64;
  if (kind == H5T_FLOAT) return H5Tget_size(type) <= sizeof(float) ? Precision::f32 : Precision::f64;
  if (part_names_of(type)) return H5Tget_size(type) <= 2 * sizeof(float) ? Precision::c64 : Precision::c128;
  return std::nullopt;
}

Handle memory_type(Precision precision, const PartNames& names) {
  const hid_t real = precision == Precision::f32 || precision == Precision::c64 ? H5T_NATIVE_FLOAT : H5T_NATIVE_DOUBLE;
  if (!has_imaginary_parts(precision)) return {H5Tcopy(real), "make a type"};
  Handle pair(H5Tcreate(H5T_COMPOUND, 2 * H5Tget_size(real)), "make a type");
  for (const std::size_t k : {0, 1})
    checked(H5Tinsert(pair, names[k].c_str(), k * H5Tget_size(real), real), "make a type");
  return pair;
}

std::vector<std::int64_t> extents_of(hid_t dataset) {
  const Handle space(H5Dget_space(dataset), "read the shape");
  if (H5Sget_simple_extent_type(space) == H5S_NULL) return {0, 0};
  std::array<hsize_t, H5S_MAX_RANK> extents{};
  return {extents.begin(),
          extents.begin() + checked(H5Sget_simple_extent_dims(space, extents.data(), nullptr), "read the shape")};
}

/// Calls move(the space in memory, the space in the file) for a block.
template <class F> void select(hid_t dataset, const Dataset::Block& block, F move) {
  const Turn turn;
  const Handle stored(H5Dget_space(dataset), "read the shape");
  const int rank = H5Sget_simple_extent_ndims(stored);
  const std::array start{static_cast<hsize_t>(block.top), static_cast<hsize_t>(block.left)};
  const std::array count{static_cast<hsize_t>(block.rows), static_cast<hsize_t>(block.cols)};
  if (rank > 0)
    checked(H5Sselect_hyperslab(stored, H5S_SELECT_SET, start.data(), nullptr, count.data(), nullptr),
            "select a block");
  move(Handle(H5Screate_simple(rank, count.data(), nullptr), "select a block"), stored);
}

Handle open_file(const std::string& path, unsigned mode) {
  return {H5Fopen(path.c_str(), mode, H5P_DEFAULT), "open the file"};
}

std::vector<StoredArray> list_datasets(const std::string& path) {
  const Turn turn;
  const Handle file = open_file(path, H5F_ACC_RDONLY);
  std::vector<std::string> names;
  const auto note = [](hid_t, const char* name, const H5L_info_t* link, void* all) {
    if (link->type == H5L_TYPE_HARD) static_cast<std::vector<std::string>*>(all)->emplace_back(name);
    return 0;
  };
  checked(H5Lvisit(file, H5_INDEX_NAME, H5_ITER_INC, note, &names), "list the file");
  std::vector<StoredArray> datasets;
  for (const std::string& name : names) {
    const Handle object(H5Oopen(file, name.c_str(), H5P_DEFAULT), "list the file");
    if (H5Iget_type(object) != H5I_DATASET) continue;
    const std::optional<Precision> precision = precision_of_type(Handle(H5Dget_type(object), "read the type"));
    datasets.push_back({name, std::string(precision ? enum_name(*precision) : "other"), extents_of(object)});
  }
  return datasets;
}

Dataset open_dataset(const std::string& path, const std::string& name) {
  const Turn turn;
  const Handle file = open_file(path, H5F_ACC_RDONLY);
  const Handle dataset(H5Oopen(file, name.c_str(), H5P_DEFAULT), "open the dataset ('starla info FILE' lists all)");
  if (H5Iget_type(dataset) != H5I_DATASET) refuse("it is a group, and not a dataset ('starla info FILE' lists all)");
  const Handle type(H5Dget_type(dataset), "read the type");
  const std::optional<Precision> precision = precision_of_type(type);
  if (!precision) refuse("the entries are neither numbers nor pairs of floats with names such as r and i");
  std::vector<std::int64_t> extents = extents_of(dataset);
  if (extents.size() > 2)
    refuse("the dataset has " + std::to_string(extents.size()) + " dimensions, and a matrix has at most 2");
  extents.resize(2, 1);
  if (std::ranges::any_of(extents, [](std::int64_t extent) { return extent < 0 || extent >> 56 != 0; }))
    refuse("the dataset has too many entries");
  const Handle wanted = memory_type(*precision, part_names_of(type).value_or(PartNames{}));
  const auto read = [dataset, wanted](const Dataset::Block& block) {
    select(dataset, block, [&](hid_t memory, hid_t stored) {
      checked(H5Dread(dataset, wanted, memory, stored, H5P_DEFAULT, block.entries), "read the entries");
    });
  };
  return {extents[0], extents[1], *precision, read};
}

/// Tells whether the file has a dataset of this name, and throws if it has something else in the way.
bool has_dataset(hid_t file, const std::string& name) {
  std::filesystem::path place;
  H5I_type_t found = H5I_GROUP;
  for (const std::filesystem::path& part : std::filesystem::path(name).relative_path()) {
    if (found != H5I_GROUP) refuse(place.string() + " is not a group");
    place /= part;
    if (checked(H5Lexists(file, place.c_str(), H5P_DEFAULT), "search the file") == 0) return false;
    found = H5Iget_type(Handle(H5Oopen(file, place.c_str(), H5P_DEFAULT), "search the file"));
  }
  if (found != H5I_DATASET) refuse("it is a group, which a result does not replace");
  return true;
}

void require_place(const std::string& path, const std::string& name) {
  const Turn turn;
  has_dataset(open_file(path, H5F_ACC_RDONLY), name);
}

Dataset create_dataset(const std::string& path, const std::string& name, std::int64_t rows, std::int64_t cols,
                       Precision precision) {
  const Turn turn;
  const Handle file = std::filesystem::is_empty(path)
                          ? Handle(H5Fcreate(path.c_str(), H5F_ACC_TRUNC, H5P_DEFAULT, H5P_DEFAULT), "create the file")
                          : open_file(path, H5F_ACC_RDWR);
  if (has_dataset(file, name)) checked(H5Ldelete(file, name.c_str(), H5P_DEFAULT), "remove the older dataset");
  const std::array extents{static_cast<hsize_t>(rows), static_cast<hsize_t>(cols)};
  const Handle space(H5Screate_simple(2, extents.data(), nullptr), "create the dataset");
  const Handle links(H5Pcreate(H5P_LINK_CREATE), "create the dataset");
  checked(H5Pset_create_intermediate_group(links, 1), "create the dataset");
  const Handle type = memory_type(precision, {"r", "i"});
  const Handle dataset(H5Dcreate2(file, name.c_str(), type, space, links, H5P_DEFAULT, H5P_DEFAULT),
                       "create the dataset");
  const auto write = [dataset, type](const Dataset::Block& block) {
    select(dataset, block, [&](hid_t memory, hid_t stored) {
      checked(H5Dwrite(dataset, type, memory, stored, H5P_DEFAULT, block.entries), "write the entries",
              Error::Kind::resources);
    });
  };
  const auto flush = [file] {
    const Turn turn;
    checked(H5Fflush(file, H5F_SCOPE_LOCAL), "write the file", Error::Kind::resources);
  };
  return {rows, cols, precision, {}, write, flush};
}

}  // namespace
}  // namespace starla::hdf5

const starla::hdf5::Module starla_hdf5_module{starla::hdf5::list_datasets, starla::hdf5::open_dataset,
                                              starla::hdf5::require_place, starla::hdf5::create_dataset};
