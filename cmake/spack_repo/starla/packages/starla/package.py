"""Starla's recipe for Spack 1.0 or later. docs/building.md says how to use it, and how far it has been tried."""

from pathlib import Path

from spack.package import conflicts, depends_on, extends, license, requires, resource, variant, version
from spack_repo.builtin.build_systems.cmake import CMakePackage
from spack_repo.builtin.build_systems.cuda import CudaPackage


class Starla(CMakePackage, CudaPackage):
    """Tiled linear algebra on CPUs and NVIDIA GPUs, for C++, C, Fortran and Python."""

    # Starla has no published release, so Spack clones the checkout that holds this recipe.
    git = Path(__file__).resolve().parents[5].as_uri()
    version("main", branch="main")
    license("BSD-3-Clause")

    # CudaPackage adds the variants cuda and cuda_arch.
    variant("mpi", default=True, description="Spread jobs over the ranks of MPI")
    variant("python", default=False, description="Install the Python package")
    variant("hdf5", default=False, description="Read and write HDF5 datasets")
    variant("fortran", default=True, description="Build the Fortran module")

    requires("platform=linux", msg="Starla runs only on Linux")

    depends_on("c", type="build")
    depends_on("cxx", type="build")
    depends_on("fortran", type="build", when="+fortran")
    depends_on("cmake@3.25:", type="build")
    depends_on("pkgconfig", type="build")

    depends_on("cli11@2.1:", type="build")
    depends_on("nlohmann-json@3.11:", type="build")
    depends_on("random123@1.14:", type="build")
    depends_on("fmt@9")
    depends_on("hwloc@2")
    depends_on("suite-sparse@7.4:")  # Older releases do not put camd.h into the folder suitesparse.
    depends_on("zlib-api")
    depends_on("hdf5~mpi", when="+hdf5")
    depends_on("mpi", when="+mpi")

    # Starla needs one header of KISS FFT, for which Spack has no package.
    resource(
        name="kissfft",
        url="https://github.com/mborgerding/kissfft/archive/refs/tags/131.1.0.tar.gz",
        sha256="76c1aac87ddb7258f34b08a13f0eebf9e53afa299857568346aa5c82bcafaf1a",
        destination="headers",
        placement="kissfft",
    )

    # A StarPU that drives OpenCL would measure the bus for those devices too, and reset the GPUs.
    depends_on("starpu@1.4.6:1.4 +fxt ~opencl ~simgrid")
    for feature in ("+cuda", "~cuda", "+mpi", "~mpi"):
        depends_on(f"starpu{feature}", when=feature)

    depends_on("cuda@12:", when="+cuda")
    conflicts("cuda_arch=none", when="+cuda", msg="Name the GPUs to compile for, as in cuda_arch=90")
    conflicts("^starpu@:1.4.7", when="+cuda ^cuda@13:", msg="StarPU up to 1.4.7 does not compile with CUDA 13")

    # Each of Starla's workers calls CBLAS and LAPACKE with 32-bit integers, so the library must start no threads.
    depends_on("blas")
    depends_on("lapack")
    requires(
        "^[virtuals=blas,lapack] openblas threads=none +locking ~ilp64 symbol_suffix=none",
        "^[virtuals=blas,lapack] intel-oneapi-mkl threads=none ~ilp64",
        policy="one_of",
        msg="Starla needs a sequential OpenBLAS or MKL with 32-bit integers",
    )

    extends("python", when="+python")
    depends_on("python@3.10:", type=("build", "link", "run"), when="+python")
    depends_on("py-nanobind@2.9:2", type="build", when="+python")
    depends_on("py-numpy@1.24:", type="run", when="+python")

    def cmake_args(self) -> list[str]:
        blas = self.spec["blas"]
        args = [
            self.define("STARLA_BUILD_TESTS", False),
            self.define("STARLA_BLAS_LIBRARIES", blas.libs.ld_flags),
            self.define("STARLA_BLAS_INCLUDE_DIRS", blas.headers.directories),
            self.define("KISSFFT_INCLUDE_DIR", f"{self.stage.source_path}/headers"),
            self.define_from_variant("STARLA_WITH_CUDA", "cuda"),
            self.define_from_variant("STARLA_WITH_MPI", "mpi"),
            self.define_from_variant("STARLA_WITH_HDF5", "hdf5"),
            self.define_from_variant("STARLA_WITH_FORTRAN", "fortran"),
            self.define_from_variant("STARLA_BUILD_PYTHON", "python"),
        ]
        if self.spec.satisfies("+cuda"):
            args.append(self.define("CMAKE_CUDA_ARCHITECTURES", self.spec.variants["cuda_arch"].value))
        if self.spec.satisfies("+python"):
            args.append(self.define("STARLA_PYTHON_INSTALL_DIR", self.spec["python"].package.platlib))
        return args
