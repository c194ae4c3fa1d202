"""`python -m evalnb`."""

from evalnb.cli.main import main

raise SystemExit(main())
