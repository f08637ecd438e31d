"""Times each feature through each interface that offers it, on three sizes, and lists the worst first."""
