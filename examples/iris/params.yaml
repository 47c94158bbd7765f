name: iris
seed: 100
threads: 2
data:
  folder: data/raw
  train: "*.csv"
  target: species
  classes: [versicolor, virginica]
split: {folds: 5, test: 0.2, seed: 0}   # 100 rows are too few for one validation split
metric: accuracy
variants:
  perceptron: {model: mlp, output: sigmoid, loss: squared_error, scaling: none, initial_weights: 0.5, optimizer: sgd, learning_rate: 0.1, epochs: 10, batch_size: 1, shuffle: false}
  perceptron-shuffled: {model: mlp, output: sigmoid, loss: squared_error, scaling: none, initial_weights: 0.5, optimizer: sgd, learning_rate: 0.1, epochs: 10, batch_size: 1}
  tabular: {model: tabular}
gate: {confidence: 0.95, margin: 0.0}
