# Zensical reads this. docs/tools/gather_pages.py fills docs_dir.
site_name: hdbandit-gym
docs_dir: build/docs
use_directory_urls: false

extra_css: [site.css]
theme:
  font: false
  features: [content.code.copy, navigation.indexes, navigation.footer]

markdown_extensions:
  - pymdownx.highlight
  - pymdownx.superfences
  - toc: { permalink: true, toc_depth: 3 }

plugins:
  - search
  - mkdocstrings:
      handlers:
        python:
          paths: [., agents, benchmarks]
          options:
            docstring_style: numpy
            docstring_section_style: list
            show_root_heading: true
            show_attribute_values: false
            show_root_full_path: true
            show_symbol_type_toc: false
            show_source: false
            merge_init_into_class: true
            separate_signature: true
            filters: public

nav:
  - Home: index.md
  - Tutorials:
      - tutorials/first-bandit.md
      - tutorials/tuning.md
      - tutorials/comparing.md
      - tutorials/writing-an-agent.md
      - tutorials/training.md
  - concepts.md
  - Environments:
      - environments/index.md
      - FewVars: environments/few-vars.md
      - FewVarsAdversarial: environments/few-vars-adversarial.md
      - FewVarsSwitching: environments/few-vars-switching.md
      - LowRank: environments/low-rank.md
      - LowRankSwitching: environments/low-rank-switching.md
      - Linear: environments/linear.md
      - LinearSphere: environments/linear-sphere.md
      - LinearEllipsoid: environments/linear-ellipsoid.md
      - LinearLCH: environments/linear-lch.md
      - LinearLp: environments/linear-lp.md
      - LinearFinite: environments/linear-finite.md
      - Clustered: environments/clustered.md
      - Contextual: environments/contextual.md
      - Classification: environments/classification.md
      - Wheel: environments/wheel.md
      - BBOB: environments/bbob.md
      - Controller: environments/controller.md
      - ModelTuning: environments/model-tuning.md
      - Lasso: environments/lasso.md
      - Function: environments/function.md
  - Agents:
      - agents.md
      - auto.md
      - Optuna: optuna.md
      - Cubes and balls: continuum.md
      - Linear bandits: linear.md
      - Dither: dither.md
      - contextual.md
      - logs.md
      - Baselines: baselines.md
  - Guides:
      - rl.md
      - meta.md
      - Episodes: episodes.md
      - Benchmarks: benchmarks.md
      - reports.md
      - stored-results.md
      - peers.md
      - extending.md
  - Results:
      - results/index.md
      - Tuning: results/tuning.md
      - Optuna: results/optuna.md
      - Cubes and balls: results/continuum.md
      - Linear bandits: results/linear.md
      - Contextual bandits: results/contextual.md
      - Speed: results/speed.md
      - results/claims.md
      - Open questions: results/open-questions.md
  - Reference:
      - reference/index.md
      - reference/gym.md
      - reference/agents.md
      - reference/bench.md
  - limits.md
  - architecture.md
  - changelog.md
