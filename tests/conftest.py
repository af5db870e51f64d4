import os
import signal

import pytest

# TRL reports each trainer to Hugging Face. These are read on import, also by child processes.
os.environ["HF_HUB_DISABLE_TELEMETRY"] = "1"
os.environ["HF_HUB_OFFLINE"] = "1"

# A background job ignores Ctrl-C, and the commands under test would inherit that.
signal.signal(signal.SIGINT, signal.default_int_handler)


def pytest_runtest_setup(item):
    if item.get_closest_marker("gpu") and "ONECARD_GPU" not in os.environ:
        pytest.skip("`make test-gpu` runs it")
