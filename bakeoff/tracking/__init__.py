"""The MLflow store: runs, the registry and the gate's record."""
