name: mnist-png
seed: 100
threads: 2
data:
  folder: data/raw
  train: training
  test: testing
  image: [28, 28, 1]
split: {validation: 0.1, seed: 0}
metric: accuracy
variants:
  softmax-200: {model: mlp, scaling: per_image, rows_per_class: 200, initial_weights: 0, optimizer: sgd, learning_rate: 0.5, epochs: 1000, batch_size: full}
  cnn: {model: cnn}
gate: {confidence: 0.95, margin: 0.0}
