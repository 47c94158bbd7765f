name: diabetes
seed: 0
threads: 2
data:
  folder: data/raw
  train: "*.csv"
  target: progression
  task: regression
split: {folds: 5, test: 0.2, seed: 0}   # 442 rows are too few for one validation split
metric: rmse
variants:
  linear: {model: linear}
  forest: {model: forest}
  boosted: {model: boosted}
  blend: {model: blend}
gate: {confidence: 0.95, margin: 0.0}
