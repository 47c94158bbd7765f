channels:
- conda-forge
dependencies:
- python=3.14.8
- pip<=26.2.1
- pip:
  - mlflow==3.19.0
  - numpy==2.5.5
  - onnxruntime==1.32.0
  - pandas==3.1.2
name: mlflow-env
