"""Pages for running Baseliner: jobs, accounts and the audit log."""
