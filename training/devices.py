"""Scheduling of compiled JAX functions: one call per CPU core, or one at a time on a GPU."""

import os
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from typing import Any

import jax

IS_CPU = jax.default_backend() == "cpu"


def compile_for_threads(function: Callable[..., Any]) -> Callable[..., Any]:
    """Compile `function` to be called from every thread of `create_executor` at once."""
    compiled = jax.jit(function)
    if not IS_CPU:
        return compiled
    return lambda *arguments: jax.block_until_ready(compiled(*arguments))


def create_executor() -> ThreadPoolExecutor:
    return ThreadPoolExecutor(os.cpu_count() if IS_CPU else 1)
