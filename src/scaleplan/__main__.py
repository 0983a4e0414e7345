from scaleplan.cli import main

raise SystemExit(main())
