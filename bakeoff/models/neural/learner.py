"""Fit a Keras network: epochs, learning curves, early stopping."""

import math
from pathlib import Path
from typing import Any

import numpy as np
from onnx import ModelProto

from bakeoff.config.variants import NeuralVariant
from bakeoff.inference.runtime import Array, Rows, Schema
from bakeoff.models.lesson import Diverged, Lesson, Point, curve_point
from bakeoff.models.neural.backend import configure, tf
from bakeoff.models.neural.defaults import resolve
from bakeoff.models.neural.export import layer_table, save_keras, to_onnx
from bakeoff.models.neural.loop import Loop
from bakeoff.models.neural.networks import build_network, input_form
from bakeoff.models.neural.plan import epoch_batches, learning_rates

MOST_CURVE_POINTS = 150
HOPELESS_LOSS = 1e4  # Guessing costs about 1 to 7.


class NeuralLearner:
    def __init__(self, settings: NeuralVariant, schema: Schema, rows: int, threads: int) -> None:
        configure(threads)
        rows = min(rows, (settings.rows_per_class or rows) * len(schema.classes))
        self._settings = settings = resolve(settings, schema, rows)
        assert settings.epochs and settings.batch_size
        self._epochs = settings.epochs
        self._batch_size = rows if settings.batch_size == "full" else min(settings.batch_size, rows)
        self._form = input_form(settings, schema)
        self._most_rows = rows
        self._usual_steps = self._epochs * math.ceil(rows / self._batch_size)
        self._loop: Loop | None = None

    @property
    def network(self) -> Any:
        assert self._loop, "fit comes first"
        return self._loop.network

    def fit(self, lesson: Lesson) -> None:
        self._lesson, settings = lesson, self._settings
        loop = self._fresh_loop(lesson)
        rows = lesson.training_rows(settings)
        rows, stop = lesson.stopping_slice(rows) if settings.early_stopping else (rows, rows[:0])
        weights = lesson.class_weights(settings, rows).astype(np.float32)
        # Filled up to one length, so that every fold fits the graph that the first one traced.
        resident = np.resize(rows if settings.shuffle else np.sort(rows), self._most_rows)
        data = (*map(tf.constant, self._examples(resident)), tf.constant(weights))
        watched = {
            prefix: self._examples(its)
            for prefix, its in (lesson.curve_rows(rows) if lesson.watch else {}).items()
        }
        stopping = {"": self._examples(stop)}

        steps = math.ceil(len(rows) / self._batch_size)
        rates = learning_rates(settings, self._epochs * steps).reshape(self._epochs, steps)
        random = np.random.default_rng(lesson.seed)
        every = 1 if self._epochs <= MOST_CURVE_POINTS else math.ceil(self._epochs / 25)
        taken, best_loss, best_epoch, best_weights = 0, math.inf, 0, None
        for epoch, its_rates in enumerate(rates, 1):
            batches = epoch_batches(
                len(rows), self._batch_size, random if settings.shuffle else None
            )
            for count, loss in loop.run(data, batches, its_rates, int(random.integers(2**31))):
                if not math.isfinite(loss):
                    raise _diverged(loss, epoch)
                taken += count
                lesson.progress(taken / rates.size)
            if lesson.watch and (epoch % every == 0 or epoch == self._epochs):
                lesson.watch({"epoch": epoch} | self._point(watched, epoch))
            if settings.early_stopping and len(stop):
                if (loss := self._point(stopping, epoch, weights)["loss"]) < best_loss:
                    best_loss, best_epoch, best_weights = loss, epoch, self.network.get_weights()
                elif epoch - best_epoch >= settings.early_stopping:
                    break
        if best_weights:
            self.network.set_weights(best_weights)
        elif loss > HOPELESS_LOSS:
            raise _diverged(loss, epoch)

    def _examples(self, rows: Array) -> tuple[Array, Array]:
        dataset = self._lesson.dataset
        features = self._lesson.encode(dataset.rows.take(rows), self._form)
        return features, dataset.labels[rows].astype(np.int32)

    def _fresh_loop(self, lesson: Lesson) -> Loop:
        schema = lesson.dataset.schema
        network = build_network(self._settings, schema, lesson.state, lesson.seed)
        if self._loop:
            self._loop.restart(network)
        else:
            self._loop = Loop(network, self._settings, schema.image, self._usual_steps)
            self._answer = tf.function(
                lambda rows: tf.nn.softmax(network(rows, training=False)),
                input_signature=[tf.TensorSpec(network.input_shape, tf.float32, self._form)],
                autograph=False,
            )
        return self._loop

    def _point(
        self, parts: dict[str, tuple[Array, Array]], epoch: int, weights: Array | None = None
    ) -> Point:
        """Scores of the frozen network: counting while the weights move can flatter it."""
        point: Point = {}
        for prefix, (features, labels) in parts.items():
            probabilities = self._probabilities(features)
            if not np.isfinite(probabilities).all():
                raise _diverged(math.nan, epoch)
            point |= curve_point(prefix, probabilities, labels, weights)
        return point

    def _probabilities(self, features: Array) -> Array:
        step = int(np.clip((1 << 18) // features.shape[1], 8, 4096))
        parts = (features[start : start + step] for start in range(0, len(features), step))
        return np.concatenate([self._answer(part.astype(np.float32)).numpy() for part in parts])

    def predict(self, rows: Rows) -> Array:
        return self._probabilities(self._lesson.encode(rows, self._form))

    def layers(self) -> list[dict[str, Any]]:
        return layer_table(self.network)

    def export(self, keras_path: Path) -> ModelProto:
        save_keras(self.network, keras_path)
        return to_onnx(self._answer)


def _diverged(loss: float, epoch: int) -> Diverged:
    return Diverged(f"the loss was {loss:.3g} in epoch {epoch}. Try a lower learning_rate.")
