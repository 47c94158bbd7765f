# Recipe A as each tool's own guide would have it. The benchmark copies this to dvc.yaml.
stages:
  validate:
    cmd: python validate_data.py
    deps: [validate_data.py, mnist.csv]
    outs: [validation.json]
  split:
    cmd: python split.py
    deps: [split.py, mnist.csv, validation.json]
    params: [seed]
    outs: [split.npz]
  normalize:
    cmd: python normalize.py
    deps: [normalize.py, split.npz]
    outs: [normalized.npz]
  train:
    foreach: ${variants}
    do:
      cmd: python train.py ${key}
      deps: [train.py, normalized.npz]
      params: [seed, "variants.${key}"]
      outs: ["${key}.keras", "${key}.run.json"]
  evaluate:
    foreach: ${variants}
    do:
      cmd: python score.py ${key}
      deps: [score.py, normalized.npz, "${key}.keras", "${key}.run.json"]
      outs: ["scores/${key}.json"]
  register:
    cmd: python register.py
    deps: [register.py, scores]
