from tests.workflows.conftest import flows, receiver, started

__all__ = ["flows", "receiver", "started"]
