"""Builds the compiled backend. The package's metadata is in pyproject.toml.

NDCORE_PURE=1       no extension, for machines without a compiler
NDCORE_SANITIZE=1   with AddressSanitizer, UndefinedBehaviorSanitizer and Cython's bounds checks
"""

import os
import subprocess
from concurrent.futures import ThreadPoolExecutor
from glob import glob

from setuptools import Extension, setup
from setuptools.command.build_ext import build_ext

IS_SANITIZED = os.environ.get("NDCORE_SANITIZE") == "1"

FLAGS = [
    "-O3",
    "-g0",
    "-fvisibility=hidden",
    # A fused multiply-add would round differently from one CPU to the next.
    "-ffp-contract=off",
    # These two change no value, and let the compiler vectorise the casts.
    "-fno-trapping-math",
    "-fno-math-errno",
]
MSVC_FLAGS = ["/O2", "/fp:precise", "/std:c11"]
# GCC cannot align Windows' stack for AVX, so the assembler must not count on that.
MINGW_FLAGS = ["-Wa,-muse-unaligned-vector-move"]
SANITIZER_FLAGS = [
    "-fsanitize=address,undefined,float-cast-overflow",
    "-fno-sanitize-recover=all",
    "-fno-wrapv",
    "-O1",
    "-g",
]


class BuildWithFlags(build_ext):
    def build_extension(self, extension: Extension) -> None:
        checks = SANITIZER_FLAGS if IS_SANITIZED else []
        is_msvc = self.compiler.compiler_type == "msvc"
        extension.extra_compile_args = MSVC_FLAGS if is_msvc else FLAGS + checks
        extension.extra_link_args = checks
        if not is_msvc and targets_mingw(self.compiler.compiler_so):
            extension.extra_compile_args += MINGW_FLAGS
        super().build_extension(extension)

    def build_extensions(self) -> None:
        # MSVC sets itself up in its first call, without a lock.
        if self.compiler.compiler_type != "msvc":
            self.compiler.compile = in_parallel(self.compiler.compile)
        super().build_extensions()


def targets_mingw(command: list[str]) -> bool:
    machine = subprocess.check_output([*command, "-dumpmachine"], text=True).strip()
    return machine == "x86_64-w64-mingw32"


def in_parallel(compile_files):
    """setuptools' own --parallel shares out extensions, and one has nearly all the files."""

    def compile_each(sources, **options):
        with ThreadPoolExecutor(os.cpu_count()) as pool:
            objects = pool.map(lambda source: compile_files([source], **options), sources)
            return [path for (path,) in objects]

    return compile_each


def extensions() -> list[Extension]:
    if os.environ.get("NDCORE_PURE") == "1":
        return []
    import numpy
    from Cython.Build import cythonize

    kernels = Extension(
        "ndcore._kernels",
        ["ndcore/_kernels.pyx", *sorted(glob("ndcore/_engine/**/*.c", recursive=True))],
        depends=sorted(glob("ndcore/_engine/**/*.h", recursive=True)),
        include_dirs=["ndcore/_engine", numpy.get_include()],
        define_macros=[("NPY_NO_DEPRECATED_API", "NPY_2_0_API_VERSION")],
        libraries=["m"] if os.name == "posix" else [],
    )
    elements = Extension(
        "ndcore._elements",
        ["ndcore/_elements.pyx"],
        include_dirs=kernels.include_dirs,
        define_macros=kernels.define_macros,
    )
    return cythonize(
        [kernels, elements],
        build_dir="build/checked" if IS_SANITIZED else "build/generated",
        compiler_directives={"boundscheck": IS_SANITIZED},
    )


setup(ext_modules=extensions(), cmdclass={"build_ext": BuildWithFlags})
