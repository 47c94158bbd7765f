name: mnist-csv
seed: 100
threads: 2
data:
  folder: data/raw
  train: "*.csv"
  target: label
  image: [28, 28, 1]
split: {validation: 0.1, test: 0.1, seed: 0}   # the recipe's 20%, halved so that ranking spends no test row
metric: accuracy
variants:
  sgd-32-8: {model: mlp, hidden: [32, 8], optimizer: sgd, learning_rate: 0.1, epochs: 15, batch_size: 4200}
  sgd-128-64-32: {model: mlp, hidden: [128, 64, 32], optimizer: sgd, learning_rate: 0.1, epochs: 15, batch_size: 4200}
  adam-128-32: {model: mlp, hidden: [128, 32], optimizer: adam, learning_rate: 0.1, epochs: 15, batch_size: 4200}
  cnn: {model: cnn}
gate: {confidence: 0.95, margin: 0.0}
