"""The `basketry` command. It stands outside the package, so that Ctrl-C while that is imported is quiet too."""


def main() -> None:
    """Run the command line."""
    try:
        from basketry.app import cli

        cli.main()
    except KeyboardInterrupt:
        raise SystemExit(130) from None
