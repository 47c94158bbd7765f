name: optdigits
seed: 100
threads: 2
data:
  folder: data/raw
  train: "*.csv.gz"
  test: "test/*.csv.gz"         # by other writers
  target: 64                    # the files have no header; positions count from 0
  image: [8, 8, 1]
split: {validation: 0.1, seed: 0}
metric: accuracy
variants:
  leaky-128-64: {model: mlp, hidden: [128, 64], activation: leaky_relu, scaling: none, optimizer: adam, epochs: 150, batch_size: full}
  cnn: {model: cnn}
gate: {confidence: 0.95, margin: 0.0}
