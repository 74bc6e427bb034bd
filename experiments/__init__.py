"""The experiments. Each is a folder with experiment.toml, and `cells` and `report` in its code."""
