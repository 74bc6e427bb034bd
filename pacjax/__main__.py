"""`python -m pacjax` is the `pacjax` command."""

from pacjax.cli import main

main()
