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
  - Evaluating:
      - Choosing and reading metrics: metrics.md
      - Search and recommendation: ranking.md
      - Forecasts: forecasts.md
      - Tags, soft targets and clusters: tags-and-clusters.md
      - Error bars: error-bars.md
      - Comparing models: comparing.md
      - Reports and plots: reports.md
      - Input rules and limits: input.md
      - Saving and merging: saving.md
  - Where it runs:
      - Monitoring: monitoring.md
      - Alerts and drift: alerts.md
      - Training loops: training-loops.md
      - Training frameworks: frameworks.md
      - Distributed: distributed.md
      - river: river.md
      - Command line: command-line.md
  - Reference:
      - From other libraries: other-libraries.md
      - API: api.md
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
