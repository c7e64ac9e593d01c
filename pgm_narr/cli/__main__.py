import sys

from pgm_narr.cli import main

sys.exit(main())
