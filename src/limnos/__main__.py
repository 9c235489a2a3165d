"""``python -m limnos`` is the ``limnos`` command."""

from limnos.cli.app import main

if __name__ == "__main__":
    main()
