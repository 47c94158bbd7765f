name: mnist                     # the MLflow experiment and registered model
seed: 100                       # for training
threads: 2                      # an input, since it changes the weights
data:
  folder: data/raw/mnist        # the DVC dependency; the entries below are relative to it
  train: train-images-idx3-ubyte.gz
  test: t10k-images-idx3-ubyte.gz
split: {validation: 0.1, seed: 0}
metric: accuracy                # for ranking and the gate
variants:
  sgd-32-8: {model: mlp, hidden: [32, 8], optimizer: sgd, learning_rate: 0.1, epochs: 15, batch_size: 4200}
  sgd-128-64-32: {model: mlp, hidden: [128, 64, 32], optimizer: sgd, learning_rate: 0.1, epochs: 15, batch_size: 4200}
  adam-128-32: {model: mlp, hidden: [128, 32], optimizer: adam, learning_rate: 0.1, epochs: 15, batch_size: 4200}
  softmax-200: {model: mlp, scaling: per_image, rows_per_class: 200, initial_weights: 0, optimizer: sgd, learning_rate: 0.5, epochs: 1000, batch_size: full}
  cnn: {model: cnn}
gate: {confidence: 0.95, margin: 0.0}
