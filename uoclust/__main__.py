import sys

from uoclust.cli import main

sys.exit(main())
