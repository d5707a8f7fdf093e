"""`python -m leakaudit`."""

from leakaudit.cli import main

raise SystemExit(main())
