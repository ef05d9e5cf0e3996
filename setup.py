"""Compile each .pyx file in polars_tokenizer/_native to one stable-ABI extension module."""

import multiprocessing
import os
import sys
from pathlib import Path

from Cython.Build import cythonize
from setuptools import Extension, setup

NATIVE = Path("polars_tokenizer/_native")
CPUS = os.cpu_count() or 1
# Empty, or a key of SANITIZERS.
SANITIZE = os.environ.get("POLARS_TOKENIZER_SANITIZE", "")
SANITIZERS = {"1": "address,undefined", "thread": "thread"}
# Changing a flag triggers no rebuild, so each configuration has a folder of its own.
# The generated C is the same for all of them.
BUILD = Path("build") / {"": "release", "1": "sanitize", "thread": "sanitize-threads"}[SANITIZE]

# No flag names a CPU: SIMD functions carry their own target and are chosen at run time.
if sys.platform == "win32":
    compile_flags, link_flags = ["/O2", "/utf-8"], []
elif SANITIZE:
    link_flags = ["-pthread", f"-fsanitize={SANITIZERS[SANITIZE]}"]
    compile_flags = [*link_flags, "-O1", "-g", "-fno-sanitize-recover=all", "-w"]
else:
    link_flags = ["-pthread"]
    # On Arm, compilers fuse multiplications with additions, which would round scores differently.
    compile_flags = [*link_flags, "-O3", "-g0", "-ffp-contract=off", "-Wno-sign-compare"]

extensions = [
    Extension(
        ".".join(source.with_suffix("").parts),
        [source.as_posix()],
        include_dirs=[(NATIVE / "base/c").as_posix()],
        depends=[header.as_posix() for header in sorted(NATIVE.glob("base/c/*.h"))],
        define_macros=[("Py_LIMITED_API", "0x030B0000")],
        py_limited_api=True,
        extra_compile_args=compile_flags,
        extra_link_args=link_flags,
    )
    for source in sorted(NATIVE.rglob("*.pyx"))
]

setup(
    ext_modules=cythonize(
        extensions,
        build_dir="build/c",
        # A process that is not forked would run this script again.
        nthreads=CPUS if multiprocessing.get_start_method() == "fork" else 0,
        compiler_directives={
            "language_level": 3,
            "autotestdict": False,
            "auto_pickle": False,
            "boundscheck": False,
            "wraparound": False,
            "cdivision": True,
        },
    ),
    options={
        "build": {"build_base": str(BUILD)},
        "build_ext": {"parallel": str(CPUS)},
        "bdist_wheel": {"py_limited_api": "cp311"},
    },
)
