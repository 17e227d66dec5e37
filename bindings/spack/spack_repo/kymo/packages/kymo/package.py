"""Spack's recipe. It builds the checkout that it is in."""

from pathlib import Path

from spack.package import EnvironmentModifications, Executable, Prefix, Spec, depends_on, license, variant, version
from spack_repo.builtin.build_systems.generic import Package


class Kymo(Package):
    """A tracer for parallel programs that records at the cost of reading the clock."""

    git = Path(__file__).resolve().parents[6].as_uri()

    license("MIT")

    version("main", branch="main")

    variant("otf2", default=False, description="Load OTF2's library for `kymo convert --to otf2`")

    depends_on("c", type="build")
    depends_on("rust@1.95:", type="build")
    depends_on("binutils", type="build")
    # One build serves every MPI, so it must not bring one in.
    depends_on("hdf5@1.10: ~mpi")
    depends_on("otf2@3", type="run", when="+otf2")

    def setup_build_environment(self, env: EnvironmentModifications) -> None:
        env.set("HDF5_DIR", self.spec["hdf5"].prefix)
        env.set("CARGO_TARGET_DIR", "target")

    def setup_run_environment(self, env: EnvironmentModifications) -> None:
        if self.spec.satisfies("+otf2"):
            env.prepend_path("LD_LIBRARY_PATH", self.spec["otf2"].prefix.lib)

    def install(self, spec: Spec, prefix: Prefix) -> None:
        Executable("cargo")("build", "--release", "--locked")
        Executable("target/release/kymo")("install", "--prefix", prefix)
