"""The command line. It wires the other packages together and decides nothing."""
