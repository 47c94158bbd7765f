"""Opening an ONNX graph."""

import os
from typing import Any


def open_session(graph: str | bytes, threads: int) -> Any:
    os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")
    import onnxruntime

    onnxruntime.disable_telemetry_events()
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = threads
    options.log_severity_level = 4  # It would print each error as well as raise it.
    return onnxruntime.InferenceSession(graph, options, providers=["CPUExecutionProvider"])
