python: 3.14.8
build_dependencies:
- pip==26.2.1
- setuptools
- wheel==0.48.0
dependencies:
- -r requirements.txt
