"""`python -m longmark`."""

from longmark.cli import main

main()
