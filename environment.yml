# In a clone: conda env create -f environment.yml && conda activate edugrad && edugrad lab
name: edugrad
channels:
  - conda-forge
  - nodefaults
dependencies:
  - python>=3.11
  - cloudpickle>=3
  - jupyterlab>=4.2
  - matplotlib-base>=3.9
  - ml_dtypes>=0.5
  - nbformat>=5.9
  - numpy>=2
  - openpyxl>=3.1
  - packaging>=23
  - pillow>=10
  - pooch>=1.8
  - psutil>=6
  - pygraphviz>=2
  - python-graphviz>=0.20
  - safetensors>=0.4.3
  - scipy>=1.13
  - threadpoolctl>=3.5
  - tqdm>=4.66
  - pip
  - pip:
      - -e .
