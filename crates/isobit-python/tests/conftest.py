"""A `device` fixture for each backend. One that is absent is skipped, unless ISOBIT_REQUIRE names it."""

import os

import isobit
import pytest


def opened(backend):
    try:
        return isobit.Device(backend)
    except RuntimeError as error:
        if backend in os.environ.get("ISOBIT_REQUIRE", ""):
            raise
        pytest.skip(str(error))


@pytest.fixture(params=["cpu", "wgpu", "cuda"])
def device(request):
    return opened(request.param)


@pytest.fixture(params=["wgpu", "cuda"])
def gpu(request):
    return opened(request.param)


@pytest.fixture
def cuda():
    return opened("cuda")


@pytest.fixture
def wgpu():
    return opened("wgpu")
