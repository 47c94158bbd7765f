seed: 100
explicit_requirements: false
variants:
  sgd-32-8: {hidden: [32, 8], optimizer: SGD, learning_rate: 0.1}
  sgd-128-64-32: {hidden: [128, 64, 32], optimizer: SGD, learning_rate: 0.1}
  adam-128-32: {hidden: [128, 32], optimizer: Adam, learning_rate: 0.1}
