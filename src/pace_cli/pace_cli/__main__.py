"""`python -m pace_cli` is the `pace` command."""

from pace_cli.main import main

raise SystemExit(main())
