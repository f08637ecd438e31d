"""The workspace, permissions and jobs, which every other service builds on."""
