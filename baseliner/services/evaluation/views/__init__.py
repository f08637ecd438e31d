"""The views of one run, and its report."""
