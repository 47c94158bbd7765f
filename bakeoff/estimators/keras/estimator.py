"""Fit a Keras network: epochs, learning curves, early stopping."""

import math
from collections.abc import Callable, Iterator, Mapping
from pathlib import Path
from typing import Any

import numpy as np
from onnx import ModelProto

from bakeoff.estimators.base import Diverged, Estimator, FitData, Layer, Point, Workload
from bakeoff.estimators.keras.backend import configure, idle_gpu_warning, tf, training_device
from bakeoff.estimators.keras.export import holds_tensors, layer_table, save_keras, to_onnx
from bakeoff.estimators.keras.export_check import ROWS_TO_CHECK, checked_export
from bakeoff.estimators.keras.fit_state import FitState, restore_fit, save_fit
from bakeoff.estimators.keras.loop import Loop, epoch_batches, learning_rates
from bakeoff.estimators.keras.networks import build_network, forward_pass, input_form
from bakeoff.estimators.keras.settings import (
    Custom,
    Mlp,
    NeuralVariant,
    Tabular,
    further_epochs,
    resolve,
)
from bakeoff.serving.cells import Array
from bakeoff.serving.schema import Rows

MOST_CURVE_POINTS = 150
HOPELESS_LOSS = 1e4  # Guessing costs about 1 to 7.
LEARNED = 0.98  # The accuracy, or R², on training rows at which a short run is enough.

Examples = tuple[Array, Array]


class KerasEstimator(Estimator):
    def __init__(self, given: NeuralVariant, workload: Workload) -> None:
        configure(workload.threads)
        self.device, self.warning = training_device(), idle_gpu_warning()
        schema = workload.dataset.schema
        self._folds = len(workload.split.folds)
        self._most_rows = rows = given.most_rows(workload)
        self._settings = settings = resolve(given, workload, rows)
        assert settings.epochs and settings.batch_size
        self._epochs = settings.epochs
        self._further_epochs = further_epochs(given, settings.epochs)
        self._batch_size = rows if settings.batch_size == "full" else min(settings.batch_size, rows)
        self._form = input_form(settings, schema)
        self._loop: Loop | None = None
        self._forward: Any = None

    @property
    def network(self) -> Any:
        assert self._loop, "fit comes first"
        return self._loop.network

    def fit(self, data: FitData) -> None:
        self._data = data
        loop, checkpoint = self._fresh_loop(), data.checkpoint and data.checkpoint.next_part()
        state = self._state = restore_fit(checkpoint, loop)
        if data.watch:
            for point in state.curves:
                data.watch(point)
        if state.is_finished:
            return

        def save_if_due() -> None:
            if checkpoint and checkpoint.folder.is_due():
                save_fit(checkpoint, state, loop)

        self._finish(loop, state, save_if_due)
        if checkpoint:
            end = FitState(epoch=state.epoch, curves=state.curves, is_finished=True)
            save_fit(checkpoint, end, loop)

    def settings_used(self) -> Mapping[str, object]:
        further = {"epochs": self._state.epoch} if self._state.epoch > self._epochs else {}
        return self._settings.model_dump(exclude_none=True) | further

    def _finish(self, loop: Loop, state: FitState, save_if_due: Callable[[], None]) -> None:
        """Train on from `state`, scoring each epoch."""
        data, patience = self._data, self._settings.early_stopping
        rows = data.training_rows(self._settings)
        rows, stop = data.stopping_slice(rows) if patience else (rows, rows[:0])
        weights = data.class_weights(self._settings, rows).astype(np.float32)
        curve_rows = data.curve_rows(rows) if data.watch else {}
        watched = {prefix: self._examples(own) for prefix, own in curve_rows.items()}
        stopping = self._examples(stop) if patience else None
        every = 1 if self._epochs <= MOST_CURVE_POINTS else math.ceil(self._epochs / 25)
        for loss in self._train(loop, state, rows, weights, save_if_due):
            state.epoch = epoch = state.epoch + 1
            if not math.isfinite(loss):
                raise _diverged(loss, epoch)
            if data.watch and (epoch % every == 0 or epoch == self._epochs):
                state.curves.append({"epoch": epoch} | self._point(watched))
                data.watch(state.curves[-1])
            if patience and stopping:
                if (held_loss := self._held_loss(stopping, weights)) < state.best_loss:
                    state.best_loss, state.best_epoch = held_loss, epoch
                    state.best_weights = self.network.get_weights()
                elif epoch - state.best_epoch >= patience:
                    break
        if state.best_weights:
            self.network.set_weights(state.best_weights)
        elif loss > HOPELESS_LOSS:
            raise _diverged(loss, epoch)

    def _train(
        self,
        loop: Loop,
        state: FitState,
        rows: Array,
        class_weights: Array,
        save_if_due: Callable[[], None],
    ) -> Iterator[float]:
        """Take the steps that are left, and yield the latest loss after each epoch."""
        settings = self._settings
        # Filled up to one length, so that every fold fits the graph that the first one traced.
        resident = np.resize(rows if settings.shuffle else np.sort(rows), self._most_rows)
        tensors = (*map(tf.constant, self._examples(resident)), tf.constant(class_weights))
        random = np.random.default_rng(self._data.seed)
        shuffler = random if settings.shuffle else None
        steps = math.ceil(len(rows) / self._batch_size)

        def run(epochs: int, before: int) -> Iterator[float]:
            schedule = learning_rates(settings, epochs * steps).reshape(epochs, steps)
            for epoch, rates in enumerate(schedule, before):
                # Drawn for the epochs of an earlier run too, so that the later ones draw alike.
                batches = epoch_batches(len(rows), self._batch_size, shuffler)
                seed = int(random.integers(2**31))
                if epoch < state.epoch:
                    continue
                if state.steps:
                    save_if_due()
                for count, loss in loop.run(tensors, batches, rates, seed, state.steps % steps):  # noqa: B007
                    state.steps += count
                    if state.steps % steps:  # A whole epoch is scored before it is saved.
                        save_if_due()
                    self._data.progress((state.steps - before * steps) / (epochs * steps))
                yield loss

        def has_learned() -> bool:
            point = self._point({"": self._examples(self._data.curve_rows(rows)[""])})
            return (1 - point["loss"] if self._data.scale else point["accuracy"]) >= LEARNED

        yield from run(self._epochs, 0)
        if self._further_epochs and (state.steps > self._epochs * steps or not has_learned()):
            yield from run(self._further_epochs, self._epochs)

    def _examples(self, rows: Array) -> Examples:
        data = self._data
        features = data.encode(data.dataset.rows.take(rows), self._form)
        return features, data.targets(rows).astype(np.float32 if data.scale else np.int32)

    def _fresh_loop(self) -> Loop:
        schema = self._data.dataset.schema
        # A traced graph can take over its twin's variables, but not its other tensors.
        twin = self._loop is not None and not holds_tensors(self._forward)
        data = self._data
        network = build_network(self._settings, schema, data.encoder, data.seed, twin=twin)
        if self._loop and twin:
            self._loop.restart(network)
        else:
            steps = self._folds * self._epochs * math.ceil(self._most_rows / self._batch_size)
            self._loop = Loop(network, self._settings, schema.image, steps)
            self._forward = forward_pass(network, self._form)
        return self._loop

    def _point(self, parts: dict[str, Examples], class_weights: Array | None = None) -> Point:
        """Scores of the frozen network: counting while the weights move can flatter it."""
        point: Point = {}
        for prefix, (features, targets) in parts.items():
            point |= self._data.curve_point(prefix, self._outputs(features), targets, class_weights)
        return point

    def _held_loss(self, examples: Examples, class_weights: Array) -> float:
        if self._data.scale:
            return self.numeric_loss(self._outputs(examples[0])[:, 0] - examples[1])
        return self._point({"": examples}, class_weights)["loss"]

    def numeric_loss(self, errors: Array) -> float:
        """The mean absolute error is squared, so that a ratio means the same for either loss."""
        sizes = np.abs(errors, dtype=np.float64)
        is_absolute = self._settings.loss == "absolute_error"
        return float(sizes.mean() ** 2 if is_absolute else np.mean(sizes**2))

    def _outputs(self, features: Array) -> Array:
        # Small steps keep a convolution's activations in the processor's cache.
        cells = 1 << (20 if isinstance(self._settings, Mlp | Tabular) else 18)
        step = int(np.clip(cells // features.shape[1], 8, 4096))
        parts = (features[start : start + step] for start in range(0, len(features), step))
        outputs = np.concatenate(
            [self._forward(np.asarray(part, np.float32)).numpy() for part in parts]
        )
        if not np.isfinite(outputs).all():
            kind = "predictions" if self._data.scale else "probabilities"
            raise Diverged(f"its {kind} are not finite. Try a lower learning_rate.")
        return outputs

    def predict(self, rows: Rows) -> Array:
        return self._outputs(self._data.encode(rows, self._form))

    def layers(self) -> list[Layer]:
        return layer_table(self.network)

    def export(self, stem: Path) -> ModelProto:
        keras_path, scale = stem.with_suffix(".keras"), self._data.scale
        if isinstance(self._settings, Custom):  # Trained weights may show what the twin's hid.
            rows = self._examples(self._data.train[:ROWS_TO_CHECK])[0].astype(np.float32)
            return checked_export(
                self._settings.function, self.network, self._forward, rows, keras_path, scale
            )
        save_keras(self.network, keras_path, scale)
        return to_onnx(self._forward, self.network)


def _diverged(loss: float, epoch: int) -> Diverged:
    return Diverged(f"the loss was {loss:.3g} in epoch {epoch}. Try a lower learning_rate.")
