"""The arithmetic behind the views of one run."""
