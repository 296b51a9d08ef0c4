"""Compiles every module that has a .pxd beside it. Without a C compiler, all stay interpreted."""

import os
import re
import sys
import sysconfig
from pathlib import Path

import numpy
from Cython.Build import cythonize
from setuptools import Extension, setup
from setuptools.command.build_ext import build_ext
from setuptools.errors import CCompilerError, ExecError, PlatformError

# No -ffast-math: it deletes compensated sums and NaN checks. No fused multiply-add, so that every
# platform rounds alike. No -march=native: wheels must be portable.
UNIX_FLAGS = ["-O3", "-g0", "-fno-math-errno", "-fno-trapping-math", "-ffp-contract=off"]
if sys.platform == "linux":
    UNIX_FLAGS.append("-fno-plt")  # a row makes several calls into the interpreter
    # Cython's code for errors makes a function look too long for GCC to honour `inline`.
    UNIX_FLAGS.append("--param=max-inline-insns-single=1500")
# Outside the kernels, packing neighbouring scalars into a vector only slows a row down.
SCALAR_FLAGS = ["-fno-tree-slp-vectorize"]
DIRECTIVES = {
    "language_level": 3,
    "annotation_typing": False,
    "infer_types": True,
    "auto_pickle": False,
    "boundscheck": False,
    "wraparound": False,
    "cdivision": True,
}
# The kernels are compiled once more for each of these. streameval/kernels/__init__.py chooses one.
AVX512 = ["-mavx512f", "-mavx512dq", "-mavx512bw", "-mavx512vl", "-mprefer-vector-width=512"]
INSTRUCTION_SETS = {}
if sysconfig.get_platform() == "win-amd64":
    INSTRUCTION_SETS = {"avx2": ["/arch:AVX2"], "avx512": ["/arch:AVX512"]}
elif sysconfig.get_platform().endswith("x86_64") and "arm64" not in os.environ.get("ARCHFLAGS", ""):
    INSTRUCTION_SETS = {"avx2": ["-mavx2"], "avx512": AVX512}
JOBS = os.cpu_count() or 1
CIMPORT = re.compile(r"^from (streameval[\w.]*) cimport (.+)", re.MULTILINE)


class AllOrNothing(build_ext):
    """Compiled modules call each other through C, so a partial build cannot run."""

    def run(self):
        self.parallel = self.parallel or JOBS
        try:
            super().run()
        except (CCompilerError, ExecError, PlatformError, OSError) as error:
            if os.environ.get("STREAMEVAL_REQUIRE_COMPILED"):
                raise
            for extension in self.extensions:
                name = self.get_ext_filename(extension.name)
                Path(self.build_lib, name).unlink(missing_ok=True)
            self.extensions = []
            print(
                f"streameval will run interpreted, as it did not compile: {error}", file=sys.stderr
            )


def extensions():
    for declarations in sorted(Path("streameval").glob("*/[!_]*.pxd")):
        flags = UNIX_FLAGS if declarations.parent.name == "kernels" else UNIX_FLAGS + SCALAR_FLAGS
        yield Extension(
            ".".join(declarations.with_suffix("").parts),
            [declarations.with_suffix(".py").as_posix()],
            include_dirs=[numpy.get_include()],
            define_macros=[("NPY_NO_DEPRECATED_API", "NPY_2_0_API_VERSION")],
            extra_compile_args=["/O2"] if sys.platform == "win32" else flags,
        )


def with_wider_kernels(modules):
    yield from modules
    for module in modules:
        package, _, stem = module.name.rpartition(".")
        if package != "streameval.kernels" or stem == "threads":
            continue
        for name, flags in INSTRUCTION_SETS.items():
            # A source file of its own gives each variant an object file of its own.
            source = Path("build", name, f"{stem}.c")
            for folder in (source.parent, Path("streameval/kernels", name)):
                folder.mkdir(exist_ok=True)
            if not source.exists():
                source.write_text(f'#include "../streameval/kernels/{stem}.c"\n', encoding="utf-8")
            yield Extension(
                f"{package}.{name}.{stem}",
                [source.as_posix()],
                depends=module.sources,
                include_dirs=module.include_dirs,
                define_macros=module.define_macros,
                extra_compile_args=module.extra_compile_args + flags,
            )


def forget_stale_c():
    """Cython misses what `from package cimport module` depends on, and would keep stale C."""
    for generated in Path("build/streameval").rglob("*.c"):
        needed, seen = [generated.relative_to("build").with_suffix(".pxd")], set()
        for declarations in needed:
            if declarations.exists() and declarations not in seen:
                seen.add(declarations)
                for package, names in CIMPORT.findall(declarations.read_text(encoding="utf-8")):
                    folder = Path(*package.split("."))
                    needed.append(folder.with_suffix(".pxd"))
                    for name in re.findall(r"\w+", names):
                        needed += [folder / f"{name}.pxd", folder / name / "__init__.pxd"]
        if any(path.stat().st_mtime > generated.stat().st_mtime for path in seen):
            generated.unlink()


def mend_comprehensions(modules):
    """Cython 3.3 frees an item twice if a list comprehension runs out of memory, and so crashes."""
    faulty = b"int result = PyList_Append(list, x);\n    Py_DECREF(x);"
    sound = faulty.replace(b"Py_DECREF", b"if (!result) Py_DECREF")
    for source in (Path(module.sources[0]) for module in modules):
        code = source.read_bytes()
        if faulty in code:
            source.write_bytes(code.replace(faulty, sound))


if __name__ == "__main__":
    forget_stale_c()
    modules = cythonize(list(extensions()), build_dir="build", compiler_directives=DIRECTIVES)
    mend_comprehensions(modules)
    setup(ext_modules=list(with_wider_kernels(modules)), cmdclass={"build_ext": AllOrNothing})
