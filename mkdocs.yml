site_name: streameval
site_description: Streaming, mergeable evaluation metrics at compiled speed
theme:
  name: readthedocs
  highlightjs: false
extra_css: [style.css]
exclude_docs: |
  *.py
  __pycache__/
validation:
  omitted_files: warn
  unrecognized_links: warn
  anchors: warn

nav:
  - Getting started: index.md
  - Jobs:
      - Evaluate a model: evaluating.md
      - Train: training-loops.md
      - Compare two models: comparing.md
      - Monitor: monitoring.md
      - Scale out: distributed.md
      - Score files: command-line.md
  - Reference:
      - Metrics: metrics.md
      - Lists, forecasts, tags and clusters: other-tasks.md
      - Input rules and limits: input.md
      - Saving and merging: saving.md
      - Tables and plots: reports.md
      - Error bars: error-bars.md
      - Groups, windows and late labels: windows.md
      - Alerts and drift: alerts.md
      - PyTorch and GPUs: pytorch.md
      - Adapters: frameworks.md
      - The command: command-line-reference.md
      - From other libraries: other-libraries.md
      - API: api.md
  - The project:
      - Performance: performance.md
      - Architecture: architecture.md

markdown_extensions:
  - tables
  - pymdownx.superfences
  - toc:
      permalink: true

plugins:
  - search
  - mkdocstrings:
      handlers:
        python:
          paths: [.]
          options:
            # The .py sources have the signatures and types, which compiled modules lack.
            allow_inspection: false
            extensions: [docs/doctests.py]
            filters: ["!^_"]
            heading_level: 3
            members_order: source
            merge_init_into_class: true
            show_root_full_path: false
            show_root_heading: true
            show_source: false
