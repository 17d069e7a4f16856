"""The command line and config-driven runs."""
