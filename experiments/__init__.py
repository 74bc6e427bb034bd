"""The experiments. Each is a folder with experiment.toml, and `cells` and `report` in its code."""

# Their tasks are known by `revision` alone. Any other task is known by its code as well.
PUBLISHED = """
activations adaptive approximation baselines coverage depth langevin layers lemmas limit
mirror_classification mirror_density mirror_regression misspecified oracle rademacher rate relu
remainder smoothness sparse spiky structure targets temperature textbook universal width
worst_case
""".split()  # noqa: SIM905
