"""The experiments. Each is a settings file NAME.toml and a module NAME.py beside it."""
