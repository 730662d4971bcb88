"""Cases, suites and the files they are read from."""
