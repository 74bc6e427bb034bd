# `make manual` links the pages into build/pages, so that their links work on a git host too.
site_name: pacjax
docs_dir: build/pages
site_dir: build/manual
use_directory_urls: false
strict: true
validation: {anchors: warn, unrecognized_links: warn, omitted_files: warn}
exclude_docs: |
  store/
  *.py
hooks: [docs/mathml.py]

extra:
  polyfills: [docs/iframe-worker.js]

theme:
  name: material
  font: false
  features: [navigation.sections, navigation.footer, content.code.copy]

markdown_extensions:
  - pymdownx.arithmatex: {generic: true}
  - md_in_html
  - pymdownx.superfences
  - toc: {toc_depth: 3}

plugins:
  - search
  - offline
  - mkdocstrings:
      handlers:
        python:
          paths: [.]
          options:
            docstring_options: {warnings: false, returns_multiple_items: false, returns_named_value: false}
            docstring_section_style: list
            heading_level: 2
            merge_init_into_class: true
            show_root_heading: true
            show_source: false

nav:
  - Home: README.md
  - Tutorials:
      - docs/tutorials/figure.md
      - docs/tutorials/rate.md
      - docs/tutorials/class.md
      - docs/tutorials/table.md
      - docs/tutorials/jax.md
  - Findings:
      - docs/theorem.md
      - docs/findings.md
      - docs/beyond.md
      - docs/errata.md
      - The report: results/README.md
  - Method:
      - docs/method.md
      - docs/sampler.md
      - benchmarks/README.md
  - Reference:
      - docs/rates.md
      - docs/regressor.md
      - docs/mirror-averaging.md
      - docs/experiments.md
      - docs/extending.md
      - docs/theory.md
      - docs/result-format.md
      - docs/architecture.md
      - docs/glossary.md
      - CHANGELOG.md
  - Functions:
      - docs/reference.md
      - docs/reference/rates.md
      - docs/reference/estimators.md
      - docs/reference/core.md
      - docs/reference/experiments.md
      - docs/reference/studies.md
      - docs/reference/claims.md
      - docs/reference/fits.md
      - docs/reference/targets.md
      - docs/reference/bounds.md
      - docs/reference/exponents.md
      - docs/reference/notes.md
