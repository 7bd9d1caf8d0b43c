"""Builds the Cython kernels. The rest of the package's description is in pyproject.toml.

RFCORE_BUILD may hold, separated by commas: "portable" to leave out the AVX2 and AVX-512 builds,
"one-lane" to do without vectors as MSVC does, "debug" to keep debug symbols, and "sanitize" for
bounds checks with the address and undefined-behaviour sanitizers.
"""

import os
import re
import sysconfig
from pathlib import Path

import numpy
from Cython.Build import cythonize
from setuptools import Extension, setup

KNOWN_OPTIONS = {"portable", "one-lane", "debug", "sanitize"}
OPTIONS = set(os.environ.get("RFCORE_BUILD", "").replace(",", " ").split())
if unknown := OPTIONS - KNOWN_OPTIONS:
    raise SystemExit(f"RFCORE_BUILD has {sorted(unknown)}. Choose from {sorted(KNOWN_OPTIONS)}.")
# A folder for each set of options, since setuptools reuses objects whatever their flags were.
BUILD = Path("build", "-".join(sorted(OPTIONS)))

SANITIZE = "sanitize" in OPTIONS
PLATFORM = sysconfig.get_platform()
MSVC = PLATFORM.startswith("win")
# On macOS, ARCHFLAGS can make an Intel Python compile for Arm.
X86_ONLY = PLATFORM.endswith("x86_64") and "arm" not in os.environ.get("ARCHFLAGS", "")
WIDE_VECTORS = X86_ONLY and not OPTIONS & {"portable", "one-lane"}
# By the end of a source's name. rfcore/_base/processor.pyx asks for the same instructions.
AVX2 = ["-mavx2", "-mbmi", "-mbmi2"]
AVX512 = [*AVX2, "-mavx512f", "-mavx512vl", "-mavx512dq", "-mavx512bw", "-DRFCORE_AVX512"]
VECTOR_FLAGS = {"avx2": AVX2, "avx512": AVX512}

# Fused multiply-adds would round differently from one build to another.
COMPILE = ["/O2", "/fp:precise"] if MSVC else ["-O3", "-ffp-contract=off", "-fno-math-errno"]
if not MSVC:
    COMPILE += ["-Wno-sign-compare"]  # Cython's loops mix signed and unsigned counts
MACROS: list[tuple[str, str | None]] = [("NPY_NO_DEPRECATED_API", "NPY_1_7_API_VERSION")]
if "one-lane" in OPTIONS:
    MACROS += [("RFCORE_ONE_LANE", None)]
SANITIZERS = ["-fsanitize=address,undefined", "-fno-sanitize-recover=all"] if SANITIZE else []
if SANITIZE:
    COMPILE += ["-O1", "-g", *SANITIZERS]
elif not MSVC:
    COMPILE += ["-g" if "debug" in OPTIONS else "-g0"]  # Python's own flags often hold -g


def extension(source: Path) -> Extension:
    vector = VECTOR_FLAGS.get(source.stem.rpartition("_")[2], [])
    return Extension(
        ".".join(source.with_suffix("").parts),
        [source.as_posix()],
        include_dirs=[numpy.get_include(), "rfcore"],
        define_macros=MACROS,
        depends=[header.as_posix() for header in Path("rfcore").rglob("*.h")],
        extra_compile_args=COMPILE + vector,
        extra_link_args=SANITIZERS,
    )


def description() -> str:
    """The README for PyPI, where a relative link leads nowhere: each becomes a path in words."""
    text = Path("README.md").read_text(encoding="utf-8")
    text = re.sub(r":\n\n!\[[^]]*\]\([\w/.-]+\)", ".", text)  # a picture that ends a sentence
    text = re.sub(r"!?\[([^]]+)\]\(([\w/.-]+)(#[\w-]+)?\)", r"\1 (`\2`)", text)
    return (
        f"{text}\nThe pages under `docs/` come in the source distribution, under Download files.\n"
    )


sources = [p for p in sorted(Path("rfcore").rglob("*.pyx")) if WIDE_VECTORS or "_avx" not in p.stem]
setup(
    long_description=description(),
    long_description_content_type="text/markdown",
    ext_modules=cythonize(
        [extension(source) for source in sources],
        build_dir=str(BUILD / "cython"),
        compiler_directives={
            "language_level": 3,
            "boundscheck": SANITIZE,
            "initializedcheck": SANITIZE,
            "wraparound": False,
            "cdivision": True,
            "auto_pickle": False,
            "freethreading_compatible": True,
        },
    ),
    options={"build": {"build_base": str(BUILD)}, "build_ext": {"parallel": os.cpu_count()}},
)
