import sys

from dqdl_cli.main import main

sys.exit(main())
