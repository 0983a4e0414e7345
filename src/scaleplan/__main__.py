from scaleplan.cli import start

raise SystemExit(start())
