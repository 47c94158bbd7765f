import pytest

from bakeoff.config.process import go_offline

go_offline()


@pytest.fixture(autouse=True)
def _own_store(monkeypatch):
    """No test may write to the store that the developer's shell points at."""
    monkeypatch.delenv("MLFLOW_TRACKING_URI", raising=False)
    monkeypatch.delenv("MLFLOW_REGISTRY_URI", raising=False)
