"""Run the command line as ``python -m pcdcube``."""

from pcdcube.cli import main

if __name__ == "__main__":
    main()
