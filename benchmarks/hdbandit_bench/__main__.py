"""`python -m hdbandit_bench` is the `hdbandit` command."""

from hdbandit_bench.cli import main

if __name__ == "__main__":
    main()
