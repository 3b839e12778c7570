"""Fixtures for all system tests."""
import contextlib

import pytest
from rig import Ibsim, Standalone, WeftSim


@pytest.fixture
def cleanup():
    with contextlib.ExitStack() as stack:
        yield stack


@pytest.fixture
def ibsim(cleanup):
    """Makes an ibsim fabric that lasts for the test: ibsim("fattree2 4")."""
    return lambda shape="fattree2 4": cleanup.enter_context(Ibsim(shape))


@pytest.fixture
def standalone(cleanup):
    """Makes a home for `weftd --sim` that lasts for the test."""
    return lambda shape="fattree2 4": cleanup.enter_context(Standalone(shape))


@pytest.fixture
def weft_sim(cleanup):
    """Makes a fabric on Weft's own simulator, for real programs: weft_sim("fattree2 4")."""
    return lambda shape="fattree2 4": cleanup.enter_context(WeftSim(shape))
