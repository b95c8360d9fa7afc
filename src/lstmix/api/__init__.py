"""A function and a result for each job. The command, the server and the estimators only call these."""
