"""GPUs, simulated by patching `tf.config` and by a stand-in for nvidia-smi."""

import os

import numpy as np
import onnxruntime
import pytest

from bakeoff.config.errors import UserError
from bakeoff.estimators.keras.backend import configure, idle_gpu_warning, keras, tf
from bakeoff.estimators.keras.export import to_onnx
from bakeoff.estimators.keras.networks import forward_pass

GPUS = [tf.config.PhysicalDevice(f"/physical_device:GPU:{index}", "GPU") for index in range(2)]
MLP, TREES = {"model": "mlp", "epochs": 1}, {"model": "boosted", "rounds": 1}


@pytest.fixture(autouse=True)
def _no_real_gpu(monkeypatch, tmp_path):
    configure(2)
    monkeypatch.setattr(tf.config, "list_physical_devices", lambda kind: [])
    monkeypatch.delenv("CUDA_VISIBLE_DEVICES", raising=False)
    monkeypatch.setenv("PATH", str(tmp_path), prepend=os.pathsep)


@pytest.fixture
def driver(tmp_path):
    program = tmp_path / "nvidia-smi"
    lines = ["GPU 0: NVIDIA A10 (UUID: GPU-4f2a)", "GPU 1: Tesla T4 (UUID: GPU-77c1)"]
    program.write_text("#!/bin/sh\n" + "".join(f"echo '{line}'\n" for line in lines))
    program.chmod(0o755)
    return program


@pytest.fixture
def usable_gpus(monkeypatch):
    monkeypatch.setattr(tf.config, "list_physical_devices", lambda kind: GPUS)
    details = {"device_name": "NVIDIA A10"}
    monkeypatch.setattr(tf.config.experimental, "get_device_details", lambda gpu: details)


def test_tf32_is_off_and_memory_grows_on_every_gpu(usable_gpus, monkeypatch):
    growth = {}
    monkeypatch.setattr(tf.config.experimental, "set_memory_growth", growth.__setitem__)
    tf.config.experimental.enable_tensor_float_32_execution(True)
    configure.__wrapped__(2)
    assert not tf.config.experimental.tensor_float_32_execution_enabled()
    assert growth == dict.fromkeys(GPUS, True)


def test_a_second_thread_count_in_one_process_is_explained():
    tf.constant(1)
    with pytest.raises(UserError, match=r"`threads: 3`.*new process"):
        configure(3)


@pytest.mark.slow
def test_an_unusable_gpu_is_reported_once_a_stage(driver, train, capsys):
    assert train(model="ensemble", members=[MLP, MLP]).device == "CPU"
    warning, closing = capsys.readouterr().err.splitlines()
    assert "cannot use this machine's GPU (NVIDIA A10)" in warning
    assert "pip install '.[gpu]'" in warning
    assert closing.endswith(" s on CPU")


def test_trees_train_on_the_cpu_and_do_not_warn(driver, train, capsys):
    assert train(**TREES).device == "CPU"
    assert "GPU" not in capsys.readouterr().err


@pytest.mark.slow
def test_the_gpu_that_trained_a_member_is_named(driver, usable_gpus, train, capsys):
    assert train(model="ensemble", members=[TREES, MLP]).device == "GPU (NVIDIA A10)"
    (closing,) = capsys.readouterr().err.splitlines()
    assert closing.endswith(" s on GPU (NVIDIA A10)")


@pytest.mark.parametrize("visible", ["", "-1", "NoDevFiles", "-1,0", "2"])
def test_a_hidden_gpu_is_not_reported(visible, driver, monkeypatch):
    monkeypatch.setenv("CUDA_VISIBLE_DEVICES", visible)
    assert idle_gpu_warning() is None


@pytest.mark.parametrize("visible", ["1", "1,0", "GPU-77"])
def test_a_chosen_gpu_is_reported(visible, driver, monkeypatch):
    monkeypatch.setenv("CUDA_VISIBLE_DEVICES", visible)
    assert "(Tesla T4)" in idle_gpu_warning()


def test_no_warning_without_a_working_driver(driver, monkeypatch):
    monkeypatch.setenv("PATH", str(driver.parent))
    driver.write_text("#!/bin/sh\nexit 9\n")
    assert idle_gpu_warning() is None
    driver.unlink()
    assert idle_gpu_warning() is None


@pytest.mark.slow
def test_recurrent_layers_export_although_a_gpu_gives_them_to_cudnn(monkeypatch):
    keras.utils.set_random_seed(0)
    layers = keras.layers
    recurrent = [layers.Bidirectional(layers.LSTM(2, return_sequences=True)), layers.GRU(3)]
    network = keras.Sequential([keras.Input((6,)), layers.Reshape((3, 2)), *recurrent])
    rows = np.random.default_rng(0).normal(size=(4, 6)).astype(np.float32)
    expected = forward_pass(network, "rows")(rows)
    monkeypatch.setattr(tf.config, "list_logical_devices", lambda kind=None: GPUS)
    forward = forward_pass(network, "rows")
    assert "CudnnRNNV3" in {
        op.type for op in forward.get_concrete_function().graph.get_operations()
    }
    session = onnxruntime.InferenceSession(to_onnx(forward, network).SerializeToString())
    np.testing.assert_allclose(session.run(None, {"rows": rows})[0], expected, atol=1e-5)
