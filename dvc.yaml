# Each stage depends on a cache key, written by `preflight`: the code, library versions and
# settings that it uses. So an edit or an upgrade reruns what it can affect, and nothing else.
stages:
  preflight:
    cmd: python stages/preflight.py
    always_changed: true
    outs: [.bakeoff/cache-keys]

  validate:
    cmd: python stages/validate.py
    deps: [.bakeoff/cache-keys/validate.json, "${data.folder}"]
    params: [data]
    outs: [data/validated, reports/data]

  split:
    cmd: python stages/split.py
    deps: [.bakeoff/cache-keys/split.json, data/validated]
    outs: [data/split]

  normalize:
    cmd: python stages/normalize.py
    deps: [.bakeoff/cache-keys/normalize.json, data/validated, data/split]
    outs: [data/normalized]

  train:
    foreach: ${variants}
    do:
      cmd: python stages/train.py ${key}
      deps: [".bakeoff/cache-keys/train/${key}.json", data/validated, data/split, data/normalized]
      params: ["variants.${key}"]
      outs: ["models/${key}"]

  evaluate:
    foreach: ${variants}
    do:
      cmd: python stages/evaluate.py ${key}
      deps: [.bakeoff/cache-keys/evaluate.json, data/validated, data/split, "models/${key}"]
      outs: ["reports/variants/${key}"]

  compare:
    cmd: python stages/compare.py
    deps:
      - .bakeoff/cache-keys/compare.json
      - data/validated
      - data/split
      - models
      - reports/data
      - reports/variants
    outs:
      - reports/leaderboard.json
      - reports/index.html
      - reports/shareable.html
      - reports/suspect-labels.csv
      - reports/scores
      - reports/plots

  track:
    cmd: python stages/track.py
    always_changed: true
    deps: [reports/leaderboard.json]

metrics:
  - reports/scores

plots:
  - reports/plots/curves.json:
      template: reports/plots/curves.vega.json
      title: Learning curves
      x: epoch
  - reports/plots/confusion.json:
      template: reports/plots/confusion.vega.json
      title: The leader's predictions on held-out rows
      x: predicted
      y: actual
