"""Each use of a library's private parts. A failure here means that the library has changed."""

import sqlite3
from contextlib import closing

import numpy as np
from sklearn.ensemble import HistGradientBoostingClassifier

from bakeoff.estimators.boosted import tree_nodes
from bakeoff.estimators.keras.backend import configure, keras
from bakeoff.estimators.keras.internals import all_layers, turn_off_onnx_optimizers, wrap_call
from bakeoff.tracking.local_store import ABSOLUTE_PATHS


def test_scikit_learn_predicts_from_the_nodes_that_are_handed_out():
    values = np.arange(40.0)[:, None]
    trees = HistGradientBoostingClassifier(max_iter=3).fit(values, values[:, 0] >= 20)
    assert (len(tree_nodes(trees)), trees.predict([[25]])[0]) == (3, True)
    for (nodes,) in tree_nodes(trees):
        nodes["num_threshold"] = 30
    assert not trees.predict([[25]])[0]


def test_keras_lists_inner_layers_and_calls_a_wrapped_one():
    configure(2)
    inner = keras.layers.Identity()
    network = keras.Sequential([keras.Input((1,)), keras.Sequential([inner])])
    assert inner in all_layers(network)
    undo = wrap_call(inner, lambda call: lambda inputs: 2 * call(inputs))
    assert network(np.ones((1, 1)))[0, 0] == 2
    undo()
    assert network(np.ones((1, 1)))[0, 0] == 1


def test_tf2onnx_leaves_an_idle_node_once_its_optimizers_are_off():
    import tf2onnx

    from bakeoff.estimators.keras.backend import tf

    configure(2)
    turn_off_onnx_optimizers()
    function = tf.function(lambda rows: tf.transpose(tf.transpose(rows)) + 1)
    graph = tf2onnx.convert.from_function(function, [tf.TensorSpec((2, 3))])[0].graph
    assert [node.op_type for node in graph.node].count("Transpose") == 2


def test_mlflow_keeps_absolute_paths_in_no_other_column(built):
    with closing(sqlite3.connect(built / "mlflow.db")) as store:
        columns = store.execute(
            "SELECT t.name, c.name FROM sqlite_master t, pragma_table_info(t.name) c"
            " WHERE t.type = 'table'"
        ).fetchall()
        query = 'SELECT 1 FROM "{}" WHERE instr("{}", ?)'
        place = [f"{built}/mlruns"]
        found = {pair for pair in columns if store.execute(query.format(*pair), place).fetchone()}
    assert found == {
        (table, name) for table, names in ABSOLUTE_PATHS.items() for name in names.split(", ")
    }
