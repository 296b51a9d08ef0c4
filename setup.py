"""Compiles every module that has a .pxd beside it. Without a C compiler, all stay interpreted."""

import os
import re
import sys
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
DIRECTIVES = {
    "language_level": 3,
    "annotation_typing": False,
    "infer_types": True,
    "auto_pickle": False,
    "boundscheck": False,
    "wraparound": False,
    "cdivision": True,
}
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
    for declarations in sorted(Path("streameval").glob("*/*.pxd")):
        yield Extension(
            ".".join(declarations.with_suffix("").parts),
            [declarations.with_suffix(".py").as_posix()],
            include_dirs=[numpy.get_include()],
            define_macros=[("NPY_NO_DEPRECATED_API", "NPY_2_0_API_VERSION")],
            extra_compile_args=["/O2"] if sys.platform == "win32" else UNIX_FLAGS,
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
                    needed += [folder / f"{name}.pxd" for name in re.findall(r"\w+", names)]
        if any(path.stat().st_mtime > generated.stat().st_mtime for path in seen):
            generated.unlink()


if __name__ == "__main__":
    forget_stale_c()
    setup(
        ext_modules=cythonize(
            list(extensions()),
            build_dir="build",
            compiler_directives=DIRECTIVES,
        ),
        cmdclass={"build_ext": AllOrNothing},
    )
