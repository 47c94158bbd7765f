"""Fit a Keras network: epochs, learning curves, early stopping."""

import math
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
from onnx import ModelProto

from bakeoff.config.variants import NeuralVariant
from bakeoff.inference.runtime import Array, Rows, Schema
from bakeoff.models.lesson import Diverged, Lesson, Point, curve_point
from bakeoff.models.neural.backend import configure, tf
from bakeoff.models.neural.defaults import further_epochs, resolve
from bakeoff.models.neural.export import layer_table, save_keras, to_onnx
from bakeoff.models.neural.loop import Loop
from bakeoff.models.neural.networks import build_network, input_form
from bakeoff.models.neural.plan import epoch_batches, learning_rates

MOST_CURVE_POINTS = 150
HOPELESS_LOSS = 1e4  # Guessing costs about 1 to 7.
LEARNED = 0.98  # The accuracy on training rows at which a short run is enough.

Examples = tuple[Array, Array]


class NeuralLearner:
    def __init__(
        self, given: NeuralVariant, schema: Schema, rows: int, folds: int, threads: int
    ) -> None:
        configure(threads)
        self._folds = folds
        self._most_rows = rows = min(rows, (given.rows_per_class or rows) * len(schema.classes))
        self._settings = settings = resolve(given, schema, rows)
        assert settings.epochs and settings.batch_size
        self._epochs = settings.epochs
        self._further_epochs = further_epochs(given, settings.epochs)
        self._batch_size = rows if settings.batch_size == "full" else min(settings.batch_size, rows)
        self._form = input_form(settings, schema)
        self._loop: Loop | None = None

    @property
    def network(self) -> Any:
        assert self._loop, "fit comes first"
        return self._loop.network

    def fit(self, lesson: Lesson) -> None:
        self._lesson, patience = lesson, self._settings.early_stopping
        rows = lesson.training_rows(self._settings)
        rows, stop = lesson.stopping_slice(rows) if patience else (rows, rows[:0])
        weights = lesson.class_weights(self._settings, rows).astype(np.float32)
        curve_rows = lesson.curve_rows(rows) if lesson.watch else {}
        watched = {prefix: self._examples(its) for prefix, its in curve_rows.items()}
        stopping = {"": self._examples(stop)} if patience else {}
        every = 1 if self._epochs <= MOST_CURVE_POINTS else math.ceil(self._epochs / 25)
        best_loss, best_epoch, best_weights = math.inf, 0, None
        for epoch, loss in enumerate(self._train(rows, weights), 1):
            if not math.isfinite(loss):
                raise _diverged(loss, epoch)
            if lesson.watch and (epoch % every == 0 or epoch == self._epochs):
                lesson.watch({"epoch": epoch} | self._point(watched))
            if patience:
                if (held_loss := self._point(stopping, weights)["loss"]) < best_loss:
                    best_loss, best_epoch = held_loss, epoch
                    best_weights = self.network.get_weights()
                elif epoch - best_epoch >= patience:
                    break
        if best_weights:
            self.network.set_weights(best_weights)
        elif loss > HOPELESS_LOSS:
            raise _diverged(loss, epoch)

    def _train(self, rows: Array, class_weights: Array) -> Iterator[float]:
        """Train from scratch, and yield the latest loss after each epoch."""
        loop, settings = self._fresh_loop(), self._settings
        # Filled up to one length, so that every fold fits the graph that the first one traced.
        resident = np.resize(rows if settings.shuffle else np.sort(rows), self._most_rows)
        data = (*map(tf.constant, self._examples(resident)), tf.constant(class_weights))
        random = np.random.default_rng(self._lesson.seed)
        shuffler = random if settings.shuffle else None
        steps = math.ceil(len(rows) / self._batch_size)

        def run(epochs: int) -> Iterator[float]:
            taken = 0
            for rates in learning_rates(settings, epochs * steps).reshape(epochs, steps):
                batches = epoch_batches(len(rows), self._batch_size, shuffler)
                for count, loss in loop.run(data, batches, rates, int(random.integers(2**31))):  # noqa: B007
                    taken += count
                    self._lesson.progress(taken / (epochs * steps))
                yield loss

        yield from run(self._epochs)
        if self._further_epochs:
            sample = self._examples(self._lesson.curve_rows(rows)[""])
            if self._point({"": sample})["accuracy"] < LEARNED:
                yield from run(self._further_epochs)

    def _examples(self, rows: Array) -> Examples:
        dataset = self._lesson.dataset
        features = self._lesson.encode(dataset.rows.take(rows), self._form)
        return features, dataset.labels[rows].astype(np.int32)

    def _fresh_loop(self) -> Loop:
        schema = self._lesson.dataset.schema
        network = build_network(self._settings, schema, self._lesson.state, self._lesson.seed)
        if self._loop:
            self._loop.restart(network)
        else:
            steps = self._folds * self._epochs * math.ceil(self._most_rows / self._batch_size)
            self._loop = Loop(network, self._settings, schema.image, steps)
            self._answer = tf.function(
                lambda rows: tf.nn.softmax(network(rows, training=False)),
                input_signature=[tf.TensorSpec(network.input_shape, tf.float32, self._form)],
                autograph=False,
            )
        return self._loop

    def _point(self, parts: dict[str, Examples], class_weights: Array | None = None) -> Point:
        """Scores of the frozen network: counting while the weights move can flatter it."""
        point: Point = {}
        for prefix, (features, labels) in parts.items():
            point |= curve_point(prefix, self._probabilities(features), labels, class_weights)
        return point

    def _probabilities(self, features: Array) -> Array:
        step = int(np.clip((1 << 18) // features.shape[1], 8, 4096))
        parts = (features[start : start + step] for start in range(0, len(features), step))
        answers = np.concatenate(
            [self._answer(np.asarray(part, np.float32)).numpy() for part in parts]
        )
        if not np.isfinite(answers).all():
            raise Diverged("its probabilities are not finite. Try a lower learning_rate.")
        return answers

    def predict(self, rows: Rows) -> Array:
        return self._probabilities(self._lesson.encode(rows, self._form))

    def layers(self) -> list[dict[str, Any]]:
        return layer_table(self.network)

    def export(self, keras_path: Path) -> ModelProto:
        save_keras(self.network, keras_path)
        return to_onnx(self._answer)


def _diverged(loss: float, epoch: int) -> Diverged:
    return Diverged(f"the loss was {loss:.3g} in epoch {epoch}. Try a lower learning_rate.")
