import sys

from llmexplorer.cli.main import main

sys.exit(main())
