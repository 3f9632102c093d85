from compatmatrix.cli.main import main

raise SystemExit(main())
