import os
import socket

# These tests start Ray, so they exist only inside .ci/confine-ray.
if "ONECARD_RAY_CONFINED" in os.environ:
    assert [name for _, name in socket.if_nameindex()] == ["lo"]
else:
    collect_ignore_glob = ["test_*.py"]
